<?xml version="1.0" encoding="UTF-8"?>
<!-- A worn camera that speaks. With a server, run role:=wearer here and role:=server there. -->
<launch>
  <arg name="role" default="all"
       description="all runs on this machine alone; wearer only speaks; server only looks, at compressed images">
    <choice value="all"/>
    <choice value="wearer"/>
    <choice value="server"/>
  </arg>
  <arg name="units" default="" description="How distances are given; metres unless stated">
    <choice value=""/>
    <choice value="metres"/>
    <choice value="feet"/>
    <choice value="steps"/>
  </arg>
  <arg name="verbosity" default="" description="How much is said; normal unless stated">
    <choice value=""/>
    <choice value="brief"/>
    <choice value="normal"/>
    <choice value="full"/>
  </arg>
  <arg name="speech" default="" description="The synthesizer; espeak unless stated">
    <choice value=""/>
    <choice value="espeak"/>
    <choice value="piper"/>
    <choice value="none"/>
  </arg>
  <arg name="voice" default="" description="A voice of espeak, or the .onnx file of one of Piper"/>
  <arg name="phrases" default="" description="A translated copy of the file of phrases"/>
  <arg name="tone" default="" description="Point the way with a stereo tone; true unless stated"/>
  <arg name="head_mounted" default="" description="Whether the camera turns with the head; true unless stated"/>

  <arg name="video" default=""
       description="A webcam to start a driver for, such as /dev/video0. Give fov_deg or camera too"/>
  <arg name="gps" default="" description="A serial NMEA receiver to start a driver for, such as /dev/ttyACM0"/>
  <arg name="baud" default="9600" description="Speed of that receiver"/>
  <arg name="image" default="image" description="Image topic, without any /compressed"/>
  <arg name="fix" default="fix" description="NavSatFix topic"/>

  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share cbir_nav)/config/cbir_nav.yaml"
       description="Parameters. An argument that is given wins over this file"/>
  <arg name="use_sim_time" default="" description="Take the time from /clock"/>
  <arg name="segmentation" default="true" description="Whether segmentation_node runs"/>
  <arg name="recognition" default="true" description="Whether recognition_node runs"/>

  <group>
    <!-- ROS would offer the overlays and the wearer's position to anyone on the same network. -->
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST" if="$(equals $(var role) all)"/>

    <group unless="$(equals $(var role) server)">
      <node pkg="v4l2_camera" exec="v4l2_camera_node" name="camera" namespace="$(var namespace)"
            output="screen" respawn="true" respawn_delay="1" unless="$(equals 'x$(var video)' x)">
        <env name="FASTRTPS_DEFAULT_PROFILES_FILE"
             value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>
        <param name="video_device" value="$(var video)" type="str"/>
        <remap from="image_raw" to="$(var image)"/>
        <remap from="image_raw/compressed" to="$(var image)/compressed"/>
      </node>
      <node pkg="nmea_navsat_driver" exec="nmea_serial_driver" name="gps" namespace="$(var namespace)"
            output="screen" respawn="true" respawn_delay="1" unless="$(equals 'x$(var gps)' x)">
        <param name="port" value="$(var gps)" type="str"/>
        <param name="baud" value="$(var baud)" type="int"/>
        <remap from="fix" to="$(var fix)"/>
      </node>
    </group>

    <!-- A wearable's own defaults. The parameter file and the arguments win over these. -->
    <set_parameter name="use_odometry" value="false"/>
    <set_parameter name="image_transport" value="compressed" if="$(equals $(var role) server)"/>
    <set_parameter name="watch_ground" value="$(var segmentation)"/>
    <set_parameter name="watch_objects" value="$(var recognition)"/>

    <include file="$(find-pkg-share cbir_nav)/launch/perception.launch.xml"
             unless="$(equals $(var role) wearer)"/>

    <node pkg="cbir_nav" exec="guidance_node" name="guidance_node" namespace="$(var namespace)"
          output="screen" respawn="true" unless="$(equals $(var role) server)">
      <!-- See perception.launch.xml for "unset". -->
      <param from="$(var params_file)"/>
      <param name="$(if $(equals 'x$(var use_sim_time)' x) unset use_sim_time)" value="$(var use_sim_time)"/>
      <param name="$(if $(equals 'x$(var units)' x) unset units)" value="$(var units)"/>
      <param name="$(if $(equals 'x$(var verbosity)' x) unset verbosity)" value="$(var verbosity)"/>
      <param name="$(if $(equals 'x$(var speech)' x) unset speech)" value="$(var speech)"/>
      <param name="$(if $(equals 'x$(var voice)' x) unset voice)" value="$(var voice)" type="str"/>
      <param name="$(if $(equals 'x$(var phrases)' x) unset phrases)" value="$(var phrases)" type="str"/>
      <param name="$(if $(equals 'x$(var tone)' x) unset tone)" value="$(var tone)"/>
      <param name="$(if $(equals 'x$(var head_mounted)' x) unset head_mounted)" value="$(var head_mounted)"/>
    </node>
  </group>
</launch>
