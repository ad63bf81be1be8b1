# What an encounter is taken to show. For one encounter_id, the highest revision holds.

string KNOWN="known"      # an object seen before
string NEW="new"          # none seen before
string ASKING="asking"    # a question is open, and object_id is the best guess meanwhile
string IGNORED="ignored"  # an empty scene, or something the operator said to ignore

string SYSTEM="system"
string OPERATOR="operator"

std_msgs/Header header            # stamp and frame id of the encounter's last frame
string encounter_id
uint32 revision                   # rises while the encounter is open, and with each answer or correction
bool final                        # false while the encounter is open
string source                     # the full name of the camera's embedding node, or "photos"
string track                      # the same while one thing is followed; empty for photos
sensor_msgs/RegionOfInterest box  # where the object is in the frame, in pixels
string status                     # KNOWN, NEW, ASKING or IGNORED
string object_id                  # empty when it is new and not stored (yet), or an empty scene
string name                       # empty until the object is named
float32 distance                  # to the closest stored encounter, in the method's units; NaN when there is none
float32 confidence                # from 0 to 1, that status and object_id are right
string decided_by                 # SYSTEM or OPERATOR
string question_id                # empty unless status is ASKING
bool revised                      # it was not seen anew: a rename, merge, answer or repair changed an earlier result
string maybe                      # the likeliest taught name, when the evidence is short of name_confidence
float32 maybe_confidence          # from 0 to 1, that maybe is right; 0 without one
