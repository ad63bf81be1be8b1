"""The parts of `follower bench` that need no ROS."""
