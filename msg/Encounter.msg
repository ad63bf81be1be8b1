# A few seconds of one thing, as an embedding node saw it.

std_msgs/Header header         # stamp of the last frame, and the camera's frame id
string id                      # a UUID, the same in every revision
uint32 revision                # rises while the encounter is open
bool final                     # false while it is open; only final encounters are stored
string source                  # the camera: the full name of its embedding node
string track                   # the same while one thing is followed; empty for photos
string[] visible_with          # encounters that shared a frame with this one, and so show other objects
string fingerprint             # the embedder that made the features
builtin_interfaces/Time start  # stamp of the first frame
uint32 frames                  # how many frames were embedded
uint32 frame_width             # pixels
uint32 frame_height            # pixels
FeatureBlock[] blocks          # features of the whole encounter
View[] views                   # 1 to 16; the first is the one to show to a person
float32 objectness 1.0         # from 0 to 1: how surely it shows an object, and not a wall or a floor
string continues               # the encounter before it, if the thing was followed from that one; or empty
Place place                    # its frame_id is empty without depth
