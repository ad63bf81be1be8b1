# Something that happened to a named object.

string APPEARED="appeared"  # it came into view
string MOVED="moved"        # it was seen at another place than before
string GONE="gone"          # a camera looked at its place, and it was not there

std_msgs/Header header  # stamp and frame id of the frame that showed it
string kind             # APPEARED, MOVED or GONE
ObjectInfo object       # as it is now
Place previous_place    # with MOVED
