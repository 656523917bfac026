<?xml version="1.0" encoding="UTF-8"?>
<!-- A sidewalk robot: the camera nodes, in place of AMCL and a laser. See docs/nav2.md. -->
<launch>
  <arg name="map" default="" description="Map file. With none, only obstacles are found"/>
  <arg name="odom" default="odom" description="Odometry topic"/>
  <arg name="tf_broadcast" default="" description="False where another node sends map to odom"/>
  <arg name="camera_height" default=""
       description="Height of the camera above base_frame in metres. Leave it out if a URDF has the camera"/>
  <arg name="camera_pitch_deg" default=""
       description="With camera_height: its tilt in degrees, positive down"/>
  <arg name="camera_x" default="0.0" description="With camera_height: metres ahead of base_frame"/>
  <arg name="camera_y" default="0.0" description="With camera_height: metres left of base_frame"/>
  <arg name="camera_frame" if="$(not-equals 'x$(var camera_height)' x)"
       description="Needed with camera_height: the frame_id in the images' header"/>
  <arg name="base_frame" default="" description="The robot's frame in TF; base_link unless stated"/>
  <arg name="use_sim_time" default="" description="Take the time from /clock"/>
  <arg name="nav2" default="false" description="Start Nav2 too, outside any namespace"/>
  <arg name="nav2_params_file" default="$(find-pkg-share cbir_nav)/config/nav2.yaml"
       description="Nav2's parameters"/>

  <!-- The arguments stay empty unless given, so that the nodes read them from params_file. -->
  <let name="mount_frame" value="$(if $(equals 'x$(var base_frame)' x) base_link $(var base_frame))"/>
  <let name="mount_pitch_deg" value="$(if $(equals 'x$(var camera_pitch_deg)' x) 0 $(var camera_pitch_deg))"/>
  <let name="sends_map" value="$(if $(equals 'x$(var tf_broadcast)' x) true $(var tf_broadcast))"/>

  <!-- Nav2 can use a scan only if TF links the camera to the robot, so a stated mount goes there. -->
  <node pkg="tf2_ros" exec="static_transform_publisher" name="camera_mount"
        if="$(not-equals 'x$(var camera_height)' x)"
        args="--frame-id $(var mount_frame) --child-frame-id $(var camera_frame)
              --x $(var camera_x) --y $(var camera_y) --z $(var camera_height)
              --roll $(eval '-radians(90 + $(var mount_pitch_deg))') --yaw -1.5707963268"/>

  <group>
    <include file="$(find-pkg-share cbir_nav)/launch/perception.launch.xml">
      <arg name="camera_height" value=""/>
    </include>
  </group>

  <group if="$(var nav2)">
    <!-- Nav2 does not start without a map frame. With no map, goals are in odometry's frame. -->
    <node pkg="tf2_ros" exec="static_transform_publisher" name="mapless"
          args="--frame-id map --child-frame-id odom"
          if="$(and $(var sends_map) $(equals 'x$(var map)' x))"/>
    <include file="$(find-pkg-share cbir_nav)/launch/nav2.launch.xml"/>
  </group>
</launch>
