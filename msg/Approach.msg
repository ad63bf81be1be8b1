# Where to drive in order to face a thing.

string frame_id  # map_frame; empty when unknown
float64 x        # metres
float64 y
float64 yaw      # radians about z
