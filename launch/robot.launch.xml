<?xml version="1.0" encoding="UTF-8"?>
<!-- A sidewalk robot: the camera nodes, in place of AMCL and a laser. See docs/nav2.md. -->
<launch>
  <arg name="map" default="" description="Map file. With none, only obstacles are found"/>
  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share cbir_nav)/config/cbir_nav.yaml"
       description="Parameters. An argument that is given wins over this file"/>
  <arg name="second_image" default=""
       description="Image topic of a second camera, for more obstacles. It needs camera_info and a place in TF"/>
  <arg name="odom" default="odom" description="Odometry topic"/>
  <arg name="tf_broadcast" default="" description="False where another node sends map to odom"/>
  <arg name="ekf" default="false" description="Start robot_localization's EKF, to send map to odom. It needs a map"/>
  <arg name="ekf_params_file" default="$(find-pkg-share cbir_nav)/config/robot_localization.yaml"
       description="The EKF's parameters"/>
  <arg name="camera_height" default=""
       description="Height of the camera above base_frame in metres. Leave it out if a URDF has the camera"/>
  <arg name="camera_pitch_deg" default=""
       description="With camera_height: its tilt in degrees, positive down"/>
  <arg name="camera_x" default="" description="With camera_height: metres ahead of base_frame"/>
  <arg name="camera_y" default="" description="With camera_height: metres left of base_frame"/>
  <arg name="camera_frame" if="$(not-equals 'x$(var camera_height)' x)"
       description="Needed with camera_height: the frame_id in the images' header"/>
  <arg name="base_frame" default="" description="The robot's frame in TF; base_link unless stated"/>
  <arg name="use_sim_time" default="" description="Take the time from /clock"/>
  <arg name="nav2" default="false" description="Start Nav2 too, outside any namespace"/>
  <arg name="nav2_params_file" default="$(find-pkg-share cbir_nav)/config/nav2.yaml"
       description="Nav2's parameters"/>

  <!-- The arguments stay empty unless given, so that the nodes read them from params_file.
       See perception.launch.xml for "unset". -->
  <let name="tf_broadcast" value="false" if="$(var ekf)"/>
  <let name="sends_map" value="$(if $(equals 'x$(var tf_broadcast)' x) true $(var tf_broadcast))"/>
  <!-- The namespace between slashes, or a slash alone. -->
  <let name="home" value="$(eval &quot;__import__('posixpath').join('/', '$(var namespace)', '')&quot;)"/>

  <!-- Nav2 can use a scan only if TF links the camera to the robot, so a stated mount goes there. -->
  <node pkg="cbir_nav" exec="mount_node" name="mount_node" namespace="$(var namespace)"
        output="screen" if="$(not-equals 'x$(var camera_height)' x)">
    <param from="$(var params_file)"/>
    <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
    <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
    <param name="$(if $(equals 'x$(var camera_frame)' x) unset camera_frame)" value="$(var camera_frame)" type="str"/>
    <param name="$(if $(equals 'x$(var camera_height)' x) unset camera_height)" value="$(var camera_height)"/>
    <param name="$(if $(equals 'x$(var camera_pitch_deg)' x) unset camera_pitch_deg)" value="$(var camera_pitch_deg)"/>
    <param name="$(if $(equals 'x$(var camera_x)' x) unset camera_x)" value="$(var camera_x)"/>
    <param name="$(if $(equals 'x$(var camera_y)' x) unset camera_y)" value="$(var camera_y)"/>
  </node>

  <!-- In a namespace of its own, the second camera's topics and services do not mix with the first's.
       It starts before that one, whose remappings can leak out of their group. -->
  <group if="$(not-equals 'x$(var second_image)' x)">
    <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
             value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>
    <node pkg="cbir_nav" exec="segmentation_node" name="segmentation_node" namespace="$(var home)second"
          output="screen" respawn="true" respawn_delay="0.5">
      <remap from="image" to="$(eval &quot;__import__('posixpath').join('$(var home)', '$(var second_image)')&quot;)"/>
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
      <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
      <!-- The file's lens and mount are the first camera's. -->
      <param name="camera" value="" type="str"/>
      <param name="fov_deg" value="" type="str"/>
      <param name="camera_height" value="" type="str"/>
    </node>
  </group>

  <group>
    <include file="$(find-pkg-share cbir_nav)/launch/perception.launch.xml">
      <arg name="camera_height" value=""/>
    </include>
  </group>

  <node pkg="cbir_nav" exec="navigation_node" name="navigation_node" namespace="$(var namespace)"
        output="screen" respawn="true" respawn_delay="0.5">
    <remap from="odom" to="$(var odom)"/>
    <!-- The robot's radius stands in Nav2's file. -->
    <param from="$(var nav2_params_file)"/>
    <param from="$(var params_file)"/>
    <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
    <param name="$(if $(equals 'x$(var map)' x) unset map)" value="$(var map)" type="str"/>
    <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
  </node>

  <node pkg="robot_localization" exec="ekf_node" name="ekf_filter_node" namespace="$(var namespace)"
        output="screen" if="$(var ekf)">
    <remap from="odom" to="$(var odom)"/>
    <param from="$(var ekf_params_file)"/>
    <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
    <param name="$(if $(equals 'x$(var base_frame)' x) unset base_link_frame)" value="$(var base_frame)"/>
  </node>

  <group if="$(var nav2)">
    <!-- Nav2 does not start without a map frame. With no map, goals are in odometry's frame. -->
    <node pkg="tf2_ros" exec="static_transform_publisher" name="mapless"
          args="--frame-id map --child-frame-id odom"
          if="$(and $(var sends_map) $(equals 'x$(var map)' x))"/>
    <!-- Nav2 is outside any namespace, and so are the topics in its file. -->
    <set_remap from="/ground/drivable" to="$(var home)ground/drivable"/>
    <set_remap from="/ground/guard" to="$(var home)ground/guard"/>
    <set_remap from="/ground/keepout_info" to="$(var home)ground/keepout_info"/>
    <include file="$(find-pkg-share cbir_nav)/launch/nav2.launch.xml"/>
  </group>
</launch>
