# A stored encounter, without pictures or features.

std_msgs/Header header            # stamp and frame id of its last frame
string id
string source                     # the camera, or "photos"
sensor_msgs/RegionOfInterest box  # where the object was in the frame, in pixels
uint32 frame_width                # pixels
uint32 frame_height               # pixels
uint32 views                      # how many pictures get_picture has
bool taught                       # it came from teach
string decided_by                 # "system" or "operator"
float32 confidence                # from 0 to 1, when it was given to its object
