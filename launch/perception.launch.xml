<?xml version="1.0" encoding="UTF-8"?>
<!-- The three camera nodes. The other launch files include this one, and take its arguments.

     An empty argument is one that was not given. A param cannot be conditional, so such a one goes
     under the name "unset", which no node reads. The nodes are named so that a given one wins
     whichever wildcards the parameter file uses. -->
<launch>
  <arg name="map" default="" description="Map file. With none, only obstacles are found"/>
  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share cbir_nav)/config/cbir_nav.yaml"
       description="Parameters. An argument that is given wins over this file"/>
  <arg name="use_sim_time" default="" description="Take the time from /clock"/>

  <arg name="image" default="image" description="Image topic, without any /compressed"/>
  <arg name="image_transport" default="" description="Which images to take; auto unless stated">
    <choice value=""/>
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

  <arg name="base_frame" default="" description="The robot's frame in TF; base_link unless stated"/>
  <arg name="camera_height" default=""
       description="Height of the camera above the ground in metres, if TF does not have it"/>
  <arg name="camera_pitch_deg" default=""
       description="With camera_height: its tilt in degrees, positive down"/>
  <arg name="use_odometry" default=""
       description="Send map to odom, as a robot does; if false, hang the rig itself under the map"/>
  <arg name="tf_broadcast" default="" description="False where an EKF sends map to odom"/>

  <arg name="localization" default="true" description="Run localization_node, if there is a map"/>
  <arg name="segmentation" default="true" description="Run segmentation_node"/>
  <arg name="recognition" default="true" description="Run recognition_node"/>
  <arg name="one_process" default="false"
       description="Run them in one process, which takes less time and memory: for a small machine"/>

  <let name="localizes" value="$(and $(var localization) $(not-equals 'x$(var map)' x))"/>

  <group>
    <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
             value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <set_remap from="fix" to="$(var fix)"/>
    <set_remap from="odom" to="$(var odom)"/>
    <set_remap from="imu" to="$(var imu)"/>
    <set_remap from="depth" to="$(var depth)"/>

    <node pkg="cbir_nav" exec="localization_node" name="localization_node" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="0.5"
          if="$(and $(var localizes) $(not $(var one_process)))">
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
      <param name="map" value="$(var map)" type="str"/>
      <param name="$(if $(equals 'x$(var use_odometry)' x) unset use_odometry)" value="$(var use_odometry)"/>
      <param name="$(if $(equals 'x$(var tf_broadcast)' x) unset tf_broadcast)" value="$(var tf_broadcast)"/>
      <param name="$(if $(equals 'x$(var image_transport)' x) unset image_transport)" value="$(var image_transport)"/>
      <param name="$(if $(equals 'x$(var camera)' x) unset camera)" value="$(var camera)" type="str"/>
      <param name="$(if $(equals 'x$(var fov_deg)' x) unset fov_deg)" value="$(var fov_deg)"/>
      <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
      <param name="$(if $(equals 'x$(var camera_height)' x) unset camera_height)" value="$(var camera_height)"/>
      <param name="$(if $(equals 'x$(var camera_pitch_deg)' x) unset camera_pitch_deg)" value="$(var camera_pitch_deg)"/>
    </node>

    <node pkg="cbir_nav" exec="segmentation_node" name="segmentation_node" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="0.5"
          if="$(and $(var segmentation) $(not $(var one_process)))">
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
      <param name="$(if $(equals 'x$(var image_transport)' x) unset image_transport)" value="$(var image_transport)"/>
      <param name="$(if $(equals 'x$(var camera)' x) unset camera)" value="$(var camera)" type="str"/>
      <param name="$(if $(equals 'x$(var fov_deg)' x) unset fov_deg)" value="$(var fov_deg)"/>
      <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
      <param name="$(if $(equals 'x$(var camera_height)' x) unset camera_height)" value="$(var camera_height)"/>
      <param name="$(if $(equals 'x$(var camera_pitch_deg)' x) unset camera_pitch_deg)" value="$(var camera_pitch_deg)"/>
    </node>

    <node pkg="cbir_nav" exec="recognition_node" name="recognition_node" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="0.5"
          if="$(and $(var recognition) $(not $(var one_process)))">
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
      <param name="$(if $(equals 'x$(var image_transport)' x) unset image_transport)" value="$(var image_transport)"/>
      <param name="$(if $(equals 'x$(var camera)' x) unset camera)" value="$(var camera)" type="str"/>
      <param name="$(if $(equals 'x$(var fov_deg)' x) unset fov_deg)" value="$(var fov_deg)"/>
      <param name="$(if $(equals 'x$(var base_frame)' x) unset base_frame)" value="$(var base_frame)"/>
      <param name="$(if $(equals 'x$(var camera_height)' x) unset camera_height)" value="$(var camera_height)"/>
      <param name="$(if $(equals 'x$(var camera_pitch_deg)' x) unset camera_pitch_deg)" value="$(var camera_pitch_deg)"/>
    </node>

    <!-- It hands each "argument." to its three nodes, which have the names above. -->
    <node pkg="cbir_nav" exec="perception_node" name="perception_node" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="0.5"
          if="$(and $(var one_process) $(or $(var localizes) $(or $(var segmentation) $(var recognition))))">
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset argument.use_sim_time)" value="$(var use_sim_time)"/>
      <param name="argument.map" value="$(var map)" type="str"/>
      <param name="$(if $(equals 'x$(var use_odometry)' x) unset argument.use_odometry)" value="$(var use_odometry)"/>
      <param name="$(if $(equals 'x$(var tf_broadcast)' x) unset argument.tf_broadcast)" value="$(var tf_broadcast)"/>
      <param name="$(if $(equals 'x$(var image_transport)' x) unset argument.image_transport)" value="$(var image_transport)"/>
      <param name="$(if $(equals 'x$(var camera)' x) unset argument.camera)" value="$(var camera)" type="str"/>
      <param name="$(if $(equals 'x$(var fov_deg)' x) unset argument.fov_deg)" value="$(var fov_deg)"/>
      <param name="$(if $(equals 'x$(var base_frame)' x) unset argument.base_frame)" value="$(var base_frame)"/>
      <param name="$(if $(equals 'x$(var camera_height)' x) unset argument.camera_height)" value="$(var camera_height)"/>
      <param name="$(if $(equals 'x$(var camera_pitch_deg)' x) unset argument.camera_pitch_deg)" value="$(var camera_pitch_deg)"/>
      <param name="localization" value="$(var localizes)"/>
      <param name="segmentation" value="$(var segmentation)"/>
      <param name="recognition" value="$(var recognition)"/>
    </node>
  </group>
</launch>
