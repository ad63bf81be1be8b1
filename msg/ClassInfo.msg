# A node of the class tree.

string id
string name
string parent_id     # empty at the top of the tree
bool leaf            # only leaves hold objects
string[] object_ids
