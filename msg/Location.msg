# The outline of a thing in one frame and, with depth, its shape. Lengths are in metres.

Sighting sighting
sensor_msgs/Image mask          # mono8, as large as the frame: 255 on the thing, and 0 elsewhere
sensor_msgs/PointCloud2 points  # x, y and z of its visible surface; none without depth. All below is in their frame
geometry_msgs/Pose box_pose     # the centre of an upright box that is turned to fit them
float64[3] box_size             # along that pose's x, y and z; zeros without depth
float64[4] plane                # a, b, c, d of ax + by + cz + d = 0, with the normal up; zeros when none was seen
bool covered                    # something lies on it
Sighting[] covered_by           # those of the things in view that do
