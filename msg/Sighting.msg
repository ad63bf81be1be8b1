# One thing that a camera has in view.

std_msgs/Header header            # stamp and frame id of the frame
string source                     # the full name of the camera's embedding node
string object_id                  # empty until it is taken for a stored object
string name                       # empty until the object is named
string status                     # that of its latest Recognition; empty until there is one
float32 confidence                # from 0 to 1, that status and object_id are right
string track                      # the same while the thing is followed from frame to frame
string encounter_id               # what its latest look belongs to; empty until it is embedded
sensor_msgs/RegionOfInterest box  # where it is in the frame, in pixels
uint32 frame_width                # pixels
uint32 frame_height               # pixels
Place place                       # its frame_id is empty without depth
string maybe                      # the likeliest taught name, when the evidence is short of name_confidence
float32 maybe_confidence          # from 0 to 1, that maybe is right; 0 without one
