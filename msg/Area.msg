# A part of the map. With nothing set, it is everywhere.

string region   # a name in the file of regions
float64 x       # metres in map_frame
float64 y
float64 radius  # round x and y; 0 means no limit
