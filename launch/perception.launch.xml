<?xml version="1.0" encoding="UTF-8"?>
<!-- The three camera nodes. The other launch files include this one, and take its arguments. -->
<launch>
  <arg name="map" default="" description="Map file. With none, only obstacles are found"/>
  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share cbir_nav)/config/cbir_nav.yaml"
       description="Parameters for which there is no argument"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

  <arg name="image" default="image" description="Image topic, without any /compressed"/>
  <arg name="image_transport" default="auto" description="Which images to take">
    <choice value="auto"/>
    <choice value="raw"/>
    <choice value="compressed"/>
  </arg>
  <arg name="camera_info" default="camera_info"
       description="CameraInfo topic. Unless changed, the one beside the image topic"/>
  <arg name="camera" default="" description="Calibration file to use in place of camera_info"/>
  <arg name="fov_deg" default=""
       description="A rough lens in place of camera_info: degrees across the picture's longer side"/>
  <arg name="fix" default="fix" description="NavSatFix topic"/>
  <arg name="odom" default="odom" description="Odometry topic"/>
  <arg name="imu" default="imu" description="Imu topic, if the camera tilts"/>
  <arg name="depth" default="depth" description="Depth topic, if there is one aligned with the image"/>

  <arg name="base_frame" default="base_link" description="The robot's frame in TF"/>
  <arg name="camera_height" default=""
       description="Height of the camera above the ground in metres, if TF does not have it"/>
  <arg name="camera_pitch_deg" default="0.0"
       description="With camera_height: its tilt in degrees, positive down"/>
  <arg name="use_odometry" default="true"
       description="Send map to odom; if false, hang the rig itself under the map"/>
  <arg name="tf_broadcast" default="true" description="False where an EKF sends map to odom"/>

  <arg name="localization" default="true" description="Run localization_node, if there is a map"/>
  <arg name="segmentation" default="true" description="Run segmentation_node"/>
  <arg name="recognition" default="true" description="Run recognition_node"/>

  <group>
    <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
             value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <set_remap from="fix" to="$(var fix)"/>
    <set_remap from="odom" to="$(var odom)"/>
    <set_remap from="imu" to="$(var imu)"/>
    <set_remap from="depth" to="$(var depth)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>

    <node pkg="cbir_nav" exec="localization_node" namespace="$(var namespace)" output="screen"
          respawn="true" respawn_delay="2"
          if="$(and $(var localization) $(not-equals 'x$(var map)' x))">
      <param from="$(var params_file)"/>
      <param name="map" value="$(var map)" type="str"/>
      <param name="use_odometry" value="$(var use_odometry)"/>
      <param name="tf_broadcast" value="$(var tf_broadcast)"/>
      <param name="image_transport" value="$(var image_transport)"/>
      <param name="camera" value="$(var camera)" type="str"/>
      <param name="fov_deg" value="$(var fov_deg)"/>
      <param name="base_frame" value="$(var base_frame)"/>
      <param name="camera_height" value="$(var camera_height)"/>
      <param name="camera_pitch_deg" value="$(var camera_pitch_deg)"/>
    </node>

    <node pkg="cbir_nav" exec="segmentation_node" namespace="$(var namespace)" output="screen"
          respawn="true" respawn_delay="2" if="$(var segmentation)">
      <param from="$(var params_file)"/>
      <param name="image_transport" value="$(var image_transport)"/>
      <param name="camera" value="$(var camera)" type="str"/>
      <param name="fov_deg" value="$(var fov_deg)"/>
      <param name="base_frame" value="$(var base_frame)"/>
      <param name="camera_height" value="$(var camera_height)"/>
      <param name="camera_pitch_deg" value="$(var camera_pitch_deg)"/>
    </node>

    <node pkg="cbir_nav" exec="recognition_node" namespace="$(var namespace)" output="screen"
          respawn="true" respawn_delay="2" if="$(var recognition)">
      <param from="$(var params_file)"/>
      <param name="image_transport" value="$(var image_transport)"/>
      <param name="camera" value="$(var camera)" type="str"/>
      <param name="fov_deg" value="$(var fov_deg)"/>
      <param name="base_frame" value="$(var base_frame)"/>
      <param name="camera_height" value="$(var camera_height)"/>
      <param name="camera_pitch_deg" value="$(var camera_pitch_deg)"/>
    </node>
  </group>
</launch>
