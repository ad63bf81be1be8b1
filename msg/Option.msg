# One choice in a question: an object, or in a split one of the proposed classes.

string id               # the object's id, or the proposed class's
string name             # the object's name (empty if it has none), or the class's suggested name
string[] encounter_ids  # what to show for it; get_picture has the pictures
string suggestion       # for an unnamed object, as in ObjectInfo
string[] object_ids     # in a split: every object that would go here, one for each of encounter_ids
bool ignored            # the object is ignored, and so is whatever is said to be it
