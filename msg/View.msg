# One kept frame of an encounter.

builtin_interfaces/Time stamp      # the frame's own stamp
sensor_msgs/RegionOfInterest box   # where the object is in the frame, in pixels
uint8[] picture                    # a JPEG of what the backbone saw; may be empty while the encounter is open
FeatureBlock[] blocks              # features of this view alone
sensor_msgs/RegionOfInterest crop  # the part of the frame that picture shows, in pixels; empty when unknown
