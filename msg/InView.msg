# All that one camera sees now. It is also sent when nothing moves, and when there is nothing.

std_msgs/Header header  # stamp and frame id of the frame
string source           # the full name of the camera's embedding node
Sighting[] sightings
FreeSpace[<=1] free_space  # about twice a second, with depth and a transform to the map
