# The class of an encounter, which is its object's class.

std_msgs/Header header  # stamp and frame id of the encounter's last frame
string encounter_id
string object_id        # empty when the encounter has no object yet
string class_id
string class_name
string[] path           # class names from the top of the tree down to this leaf
float32 distance        # squared, to the class mean; NaN when the class has none
