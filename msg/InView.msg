# All that one camera sees now. It is also sent when nothing moves, and when there is nothing.

std_msgs/Header header  # stamp and frame id of the frame
string source           # the full name of the camera's embedding node
Sighting[] sightings
