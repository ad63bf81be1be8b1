cmake_minimum_required(VERSION 3.20)
project(follower_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

option(PYTHON_ONLY "Build no C++ bindings, which take half of the time" OFF)
if(PYTHON_ONLY)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]+_cpp:")
endif()

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES action_msgs builtin_interfaces sensor_msgs std_msgs)

# The generator of the ROS wheels exports NumPy's include folder, which CMake refuses when a venv
# inside this checkout holds it. The released generator exports no such folder.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
get_target_property(includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
if(includes)
  set_target_properties(${bindings} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
endif()

# Most of the build would go into parsing the standard library, once for each interface.
foreach(support cpp fastrtps_c fastrtps_cpp introspection_cpp)
  if(TARGET ${PROJECT_NAME}__rosidl_typesupport_${support})
    target_precompile_headers(${PROJECT_NAME}__rosidl_typesupport_${support} PRIVATE
      <algorithm> <array> <bitset> <codecvt> <functional> <iomanip> <limits> <locale> <map>
      <memory> <sstream> <stdexcept> <string> <vector>)
  endif()
endforeach()

# ament_python_install_package would clash with the generated package of the same name,
# so the code is installed into that package's folder.
ament_get_python_install_dir(python_dir)
install(DIRECTORY follower_ros/ DESTINATION "${python_dir}/${PROJECT_NAME}"
  PATTERN "__pycache__" EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE)

# One script serves as every executable: it goes by the name it was started under.
foreach(executable embedding recognition restructuring operator naming simulated_operator follower)
  install(PROGRAMS scripts/start DESTINATION lib/${PROJECT_NAME} RENAME ${executable})
endforeach()
install(PROGRAMS scripts/start DESTINATION bin RENAME follower)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(tests test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" TIMEOUT 7200)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
