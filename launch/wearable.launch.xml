<?xml version="1.0" encoding="UTF-8"?>
<!-- A worn camera that speaks. With a server, run role:=wearer here and role:=server there. -->
<launch>
  <arg name="role" default="all"
       description="all runs on this machine alone; wearer only speaks; server only looks, at compressed images">
    <choice value="all"/>
    <choice value="wearer"/>
    <choice value="server"/>
  </arg>
  <arg name="units" default="metres" description="How distances are given">
    <choice value="metres"/>
    <choice value="feet"/>
    <choice value="steps"/>
  </arg>
  <arg name="verbosity" default="normal" description="How much is said">
    <choice value="brief"/>
    <choice value="normal"/>
    <choice value="full"/>
  </arg>
  <arg name="speech" default="espeak" description="The synthesizer">
    <choice value="espeak"/>
    <choice value="piper"/>
    <choice value="none"/>
  </arg>
  <arg name="voice" default="" description="A voice of espeak, or the .onnx file of one of Piper"/>
  <arg name="phrases" default="" description="A translated copy of the file of phrases"/>
  <arg name="tone" default="true" description="Point the way with a stereo tone"/>
  <arg name="head_mounted" default="true" description="Whether the camera turns with the head"/>

  <arg name="namespace" default="" description="Namespace of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share cbir_nav)/config/cbir_nav.yaml"
       description="Parameters for which there is no argument"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="use_odometry" default="false" description="Whether the rig has odometry"/>
  <arg name="image_transport" default="$(if $(equals $(var role) server) compressed auto)"
       description="Images to take: auto, raw or compressed"/>
  <arg name="segmentation" default="true" description="Whether segmentation_node runs"/>
  <arg name="recognition" default="true" description="Whether recognition_node runs"/>

  <group>
    <!-- ROS would offer the overlays and the wearer's position to anyone on the same network. -->
    <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST" if="$(equals $(var role) all)"/>

    <include file="$(find-pkg-share cbir_nav)/launch/perception.launch.xml"
             unless="$(equals $(var role) wearer)"/>

    <node pkg="cbir_nav" exec="guidance_node" namespace="$(var namespace)" output="screen"
          respawn="true" unless="$(equals $(var role) server)">
      <param from="$(var params_file)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param name="units" value="$(var units)"/>
      <param name="verbosity" value="$(var verbosity)"/>
      <param name="speech" value="$(var speech)"/>
      <param name="voice" value="$(var voice)" type="str"/>
      <param name="phrases" value="$(var phrases)" type="str"/>
      <param name="tone" value="$(var tone)"/>
      <param name="head_mounted" value="$(var head_mounted)"/>
      <param name="watch_ground" value="$(var segmentation)"/>
      <param name="watch_objects" value="$(var recognition)"/>
    </node>
  </group>
</launch>
