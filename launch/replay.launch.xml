<?xml version="1.0" encoding="UTF-8"?>
<!-- A bag through the camera nodes, in simulated time, shown in RViz. -->
<launch>
  <arg name="bag" description="The bag: a folder, or an .mcap or .db3 file"/>
  <arg name="rate" default="1.0" description="Speed of playing"/>
  <arg name="loop" default="false" description="Play it over and over"/>
  <arg name="delay" default="5.0" description="Seconds for the nodes to load before each lap"/>
  <arg name="rviz" default="true" description="Start RViz"/>
  <arg name="rviz_config" default="$(find-pkg-share cbir_nav)/config/cbir_nav.rviz"
       description="RViz's view"/>
  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="map" default="" description="Map file. With none, only obstacles are found"/>
  <arg name="use_odometry" default=""
       description="Ride on the bag's odometry as a robot does; unless stated, show vision alone"/>
  <arg name="image" default="image" description="Image topic, without any /compressed"/>
  <arg name="camera_info" default="camera_info" description="CameraInfo topic. Unless changed, the one beside the image topic"/>
  <arg name="fix" default="fix" description="NavSatFix topic"/>
  <arg name="odom" default="odom" description="Odometry topic"/>
  <arg name="imu" default="imu" description="Imu topic, if the camera tilts"/>
  <arg name="depth" default="depth" description="Depth topic, if there is one aligned with the image"/>

  <let name="fixed_frame" value="map"/>
  <let name="fixed_frame" if="$(equals 'x$(var map)' x)"
       value="$(eval &quot;'$(var namespace)/segmentation_node_ground'.lstrip('/')&quot;)"/>

  <group>
    <!-- The player needs the profile too: it is the publisher that drops large images. -->
    <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
             value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>
    <!-- The bag's odometry and TF would mislead a real robot on the same network. -->
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
    <!-- The parameter file and the argument win over this. -->
    <set_parameter name="use_odometry" value="false"/>

    <include file="$(find-pkg-share cbir_nav)/launch/perception.launch.xml">
      <arg name="use_sim_time" value="true"/>
    </include>

    <!-- Only the sensors are played, so that no command or goal in the bag can reach a robot. -->
    <let name="pictures" value="$(var image)(/(compressed|ffmpeg|foxglove|h264|h265|zstd|theora))?"/>
    <let name="inputs" value="$(var pictures)|$(var camera_info)|$(var fix)|$(var odom)|$(var imu)|$(var depth)"/>
    <let name="sensors" value="/tf|/tf_static|.*/camera_info|/?($(var namespace)/)?($(var inputs))"/>
    <executable cmd="ros2 bag play $(var bag) --regex $(var sensors) --rate $(var rate) --delay $(var delay) --clock"
                output="screen" unless="$(var loop)"/>
    <executable cmd="ros2 bag play $(var bag) --regex $(var sensors) --rate $(var rate) --delay $(var delay) --loop --clock"
                output="screen" if="$(var loop)"/>

    <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)"
          args="-d $(var rviz_config) -f $(var fixed_frame)" if="$(var rviz)">
      <param name="use_sim_time" value="true"/>
    </node>
  </group>
</launch>
