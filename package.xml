<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>cbir_nav</name>
  <version>0.1.0</version>
  <description>Camera localization against geo-tagged pictures, walkable ground and obstacles.</description>
  <maintainer email="maintainers@cbir-nav.example">cbir_nav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- The launch files. -->
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>tf2_ros</exec_depend>

  <!-- For a robot. A wearable leaves these out with CBIR_NAV_WEARABLE=1. -->
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_behaviors</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_bt_navigator</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_collision_monitor</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_controller</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_lifecycle_manager</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_msgs</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_navfn_planner</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_planner</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_regulated_pure_pursuit_controller</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_velocity_smoother</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">nav2_waypoint_follower</exec_depend>
  <exec_depend condition="$CBIR_NAV_WEARABLE != 1">robot_localization</exec_depend>

  <!-- For replay.launch.xml and the simulation. -->
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>rosbag2_storage_default_plugins</exec_depend>
  <exec_depend>rviz2</exec_depend>

  <!-- The drivers that wearable.launch.xml starts on request. -->
  <exec_depend>compressed_image_transport</exec_depend>
  <exec_depend>nmea_navsat_driver</exec_depend>
  <exec_depend>v4l2_camera</exec_depend>

  <!-- Speech also needs espeak-ng, which has no rosdep key. -->
  <exec_depend>alsa-utils</exec_depend>

  <test_depend>tf2_ros_py</test_depend>

  <!-- From pip, into the venv of docs/install.md, since rosdep has no key for Ubuntu's package or
       that is too old: av backports.zstd clevercsv huggingface_hub llvmlite lz4 mcap msgspec numba onnx
       onnxruntime opencv-contrib-python-headless pillow pillow-heif pynmeagps rosbags rosbags-image
       safetensors simplejpeg threadpoolctl typer -->
  <exec_depend>python3-dateutil</exec_depend>
  <exec_depend>python3-defusedxml</exec_depend>
  <exec_depend>python3-gpxpy</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pyproj</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>ros2run</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
