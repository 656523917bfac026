<?xml version="1.0" encoding="UTF-8"?>
<!-- The servers of Nav2 that a sidewalk robot needs, outside any namespace. robot.launch.xml includes this.

     Velocities go from the controller or a behaviour on cmd_vel_nav, through the smoother on
     cmd_vel_smoothed, and through the collision monitor on cmd_vel. -->
<launch>
  <arg name="nav2_params_file" default="$(find-pkg-share cbir_nav)/config/nav2.yaml"
       description="Nav2's parameters"/>
  <arg name="to_pose_tree" default="$(find-pkg-share cbir_nav)/config/navigate_to_pose.xml"
       description="The behaviour tree for one goal"/>
  <arg name="through_poses_tree" default="$(find-pkg-share cbir_nav)/config/navigate_through_poses.xml"
       description="The behaviour tree for a route"/>
  <arg name="bond_timeout" default="20.0"
       description="Seconds of silence after which a server counts as dead, and Nav2 stops. 0 never checks"/>
  <arg name="odom" default="odom" description="Odometry topic"/>
  <arg name="use_sim_time" default="" description="Take the time from /clock"/>

  <group>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)" unless="$(equals 'x$(var use_sim_time)' x)"/>
    <!-- Every server hears every heartbeat, so Nav2's ten a second cost a small board dearly. -->
    <set_parameter name="bond_heartbeat_period" value="$(eval '0.5 if $(var bond_timeout) else 0.0')"/>
    <set_remap from="odom" to="$(var odom)"/>

    <!-- Not one set_remap in a group: launch lets that leak to the nodes after the group. -->
    <node pkg="nav2_controller" exec="controller_server" output="screen">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_behaviors" exec="behavior_server" output="screen">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_velocity_smoother" exec="velocity_smoother" output="screen">
      <remap from="cmd_vel" to="cmd_vel_nav"/>
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_collision_monitor" exec="collision_monitor" output="screen">
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_planner" exec="planner_server" output="screen">
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_bt_navigator" exec="bt_navigator" output="screen">
      <!-- navigation_node takes goal_pose. Nav2 must not also set off for a goal that it refuses. -->
      <remap from="goal_pose" to="~/goal_pose"/>
      <param name="default_nav_to_pose_bt_xml" value="$(var to_pose_tree)" type="str"/>
      <param name="default_nav_through_poses_bt_xml" value="$(var through_poses_tree)" type="str"/>
      <param from="$(var nav2_params_file)"/>
    </node>
    <node pkg="nav2_waypoint_follower" exec="waypoint_follower" output="screen">
      <param from="$(var nav2_params_file)"/>
    </node>

    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager_navigation"
          output="screen">
      <param name="autostart" value="true"/>
      <param name="bond_timeout" value="$(var bond_timeout)" type="float"/>
      <param name="node_names" value="[controller_server, planner_server, behavior_server, velocity_smoother,
                                       collision_monitor, bt_navigator, waypoint_follower]"/>
    </node>
  </group>
</launch>
