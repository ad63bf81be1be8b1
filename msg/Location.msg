# The outline of a thing in one frame and, with depth, its shape. Lengths are in metres.

Sighting sighting
sensor_msgs/Image mask          # mono8, as large as the frame: 255 on the thing, and 0 elsewhere
sensor_msgs/PointCloud2 points  # x, y and z of its visible surface; none without depth. All below is in their frame
OrientedBox box
float64[4] plane                # a, b, c, d of ax + by + cz + d = 0, with the normal up; zeros when none was seen
bool covered                    # something lies on it
Sighting[] covered_by           # those of the things in view that do
