# A thing with no name that may be the object that was looked for.

float32 score        # from 0 to 1, that it is that object
string encounter_id  # get_picture has its picture, and reject takes it
string object_id     # the unnamed object that it is stored as; empty when it is not stored
Sighting sighting    # the latest
float64 seconds_ago  # since that sighting, when the reply was made; NaN when the clock has stepped back
bool in_view         # a camera sees it now
Place place          # where to go and look; its frame_id is empty when that is unknown
Approach approach    # where to drive for that; likewise
