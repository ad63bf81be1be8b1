"""Write a ROS package that holds tf2_msgs/TFMessage alone. ./run builds it, as it has no wheel."""

import sys
from pathlib import Path

from rosbags.typesys import Stores, get_typestore

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
# CMake refuses to export NumPy's include folder from inside the folder that it installs to.
set_target_properties(tf2_msgs__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
ament_package()
"""

MANIFEST = """<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>TFMessage, from the definition that rosbags has for Jazzy.</description>
  <maintainer email="maintainers@example.org">The follower_ros maintainers</maintainer>
  <license>BSD-3-Clause</license>
  <depend>geometry_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def main(folder: Path) -> None:
    types = get_typestore(Stores.ROS2_JAZZY)
    with_dependencies, _ = types.generate_msgdef("tf2_msgs/msg/TFMessage", ros_version=2)
    (folder / "msg").mkdir()
    (folder / "msg" / "TFMessage.msg").write_text(with_dependencies.partition("===")[0])
    (folder / "CMakeLists.txt").write_text(CMAKE)
    (folder / "package.xml").write_text(MANIFEST)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
