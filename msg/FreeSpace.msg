# How far a camera sees in each direction, coarsely. Recognition tells from it that a thing is gone.

string frame_id         # map_frame
string epoch            # as in Place
float64[3] translation  # of the camera's optical frame in frame_id
float64[4] rotation     # likewise: x, y, z, w
uint32 width            # cells
uint32 height
float64[4] intrinsics   # fx, fy, cx, cy, in cells
float64[] distortion    # OpenCV's coefficients
bool fisheye            # they are those of the equidistant model
uint16[] depth          # millimetres to the nearest surface in each cell, row by row; 0 when unknown
