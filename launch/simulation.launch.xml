<?xml version="1.0" encoding="UTF-8"?>
<!-- A simulated robot in the rendered street, under our nodes and Nav2. See docs/simulation.md. -->
<launch>
  <arg name="street_map" default="surveyed"
       description="The street's map: from true poses, a short one from GPS alone, or none">
    <choice value="surveyed"/>
    <choice value="gps"/>
    <choice value="none"/>
  </arg>
  <arg name="rviz" default="true" description="Start RViz"/>
  <arg name="speed" default="" description="The most simulated seconds in a real one; 1 unless stated"/>
  <arg name="camera_rate_hz" default="" description="Pictures a simulated second; 10 unless stated"/>
  <arg name="camera_width" default="" description="Width of the pictures in pixels; 640 unless stated"/>
  <arg name="waits_for" default=""
       description="The nodes that the clock waits for; 'segmentation localization' unless stated"/>

  <let name="map" value=""/>
  <group scoped="false" unless="$(equals $(var street_map) none)">
    <log message="Looking for the street's map. The first time, building it takes a few minutes."/>
    <let name="map"
         value="$(command '&quot;$(exec-in-pkg simulation_node cbir_nav)&quot; --street-map $(var street_map)' ignore)"/>
  </group>

  <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
           value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share cbir_nav)/config/fastdds_large_images.xml)"/>

  <node pkg="cbir_nav" exec="simulation_node" name="simulation_node" output="screen">
    <param name="$(if $(equals 'x$(var speed)' x) unset speed)" value="$(var speed)"/>
    <param name="$(if $(equals 'x$(var camera_rate_hz)' x) unset camera_rate_hz)" value="$(var camera_rate_hz)"/>
    <param name="$(if $(equals 'x$(var camera_width)' x) unset camera_width)" value="$(var camera_width)"/>
    <param name="$(if $(equals 'x$(var waits_for)' x) unset waits_for)" value="$(var waits_for)" type="str"/>
  </node>

  <include file="$(find-pkg-share cbir_nav)/launch/robot.launch.xml">
    <arg name="map" value="$(var map)"/>
    <arg name="nav2" value="true"/>
    <arg name="use_sim_time" value="true"/>
  </include>

  <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
        args="-d $(find-pkg-share cbir_nav)/config/simulation.rviz">
    <param name="use_sim_time" value="true"/>
  </node>
</launch>
