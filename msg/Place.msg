# Where a thing is, in metres: its centre, not the surface that faces the camera.

string frame_id       # map_frame, or the camera's frame when no transform joins the two; empty when unknown
float64 x
float64 y
float64 z
float64[3] size       # its extent along that frame's x, y and z
float64[3] seen_from  # where the camera last stood, in that frame
uint32 measurements   # how many depth images it rests on
string epoch          # the same for as long as localisation runs without a break; empty in a camera's frame
OrientedBox box       # upright, and turned to fit it
