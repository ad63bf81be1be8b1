# An object that the robot knows, without pictures or features.

string id
string name                # empty until it is named
bool ignored               # the operator said to ignore it
uint64 times_seen          # its encounters, those no longer kept included
uint32 encounters          # how many are kept
string shown_encounter_id  # the encounter whose picture stands for it
EncounterInfo last_seen    # its latest encounter, with the stamp, camera and box of its latest sighting if it has one
Sighting[<=1] sighting     # the latest; empty until one of this robot's cameras has seen it
float64 seconds_ago        # since that sighting, when the reply was made; NaN without one
bool in_view               # a camera sees it now
string suggestion          # what the naming node takes an unnamed object for, such as "mug"; never its name
Place place                # where it was last seen; its frame_id is empty when that is unknown
bool gone                  # a camera has since looked at that place, and it was not there
bool place_doubtful        # localisation has since jumped or the map has changed, so the place may be off
Approach approach          # where to drive; its frame_id is empty when that is unknown
string region              # the named region that the place is in, if any
