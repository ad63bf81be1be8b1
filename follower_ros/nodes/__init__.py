"""Thin ROS shells and the Python client: the only code that imports rclpy or messages."""
