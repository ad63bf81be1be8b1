# A step in the life of a split.

string PROPOSED="proposed"
string APPLIED="applied"
string REFUSED="refused"
string UNDONE="undone"

builtin_interfaces/Time stamp
string id                # the split's, the same in all its events
string kind              # PROPOSED, APPLIED, REFUSED or UNDONE
string reason            # a sentence: why it was proposed, or who decided
Variability variability  # the class, and its scores when the split was proposed
ClassInfo[] children     # the classes that replace it, with their members
Option[] pictures        # for each child, encounters to show; get_picture has the pictures
