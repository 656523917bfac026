# Nav2 (Jazzy) for a differential-drive sidewalk robot whose only sensor is the camera.
# It serves nav2_bringup's navigation_launch.py. Set robot_radius and the speeds to your robot's.

bt_navigator:
  ros__parameters:
    global_frame: map
    robot_base_frame: base_link
    odom_topic: odom
    navigators: [navigate_to_pose, navigate_through_poses]
    navigate_to_pose:
      plugin: nav2_bt_navigator::NavigateToPoseNavigator
    navigate_through_poses:
      plugin: nav2_bt_navigator::NavigateThroughPosesNavigator
    error_code_names: [compute_path_error_code, follow_path_error_code]

planner_server:
  ros__parameters:
    expected_planner_frequency: 1.0
    costmap_update_timeout: 1.0
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      tolerance: 0.5
      use_astar: false

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    costmap_update_timeout: 0.3
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      movement_time_allowance: 15.0
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.4
      yaw_goal_tolerance: 0.5
    # Pure pursuit drives only where it faces, which is where the camera has looked.
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.6
      lookahead_dist: 0.8
      allow_reversing: false
      rotate_to_heading_angular_vel: 0.6  # Any faster blurs the picture.
      max_allowed_time_to_collision_up_to_carrot: 1.5
      inflation_cost_scaling_factor: 3.0
      transform_tolerance: 0.1

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.3
      update_frequency: 2.0
      publish_frequency: 1.0
      initial_transform_timeout: 600.0  # Nav2 gives up for good if the first fix takes longer.
      # Rolling, since the cost grid moves with the robot. A goal must lie inside the window.
      rolling_window: true
      width: 60
      height: 60
      resolution: 0.1
      # These two are read from the costmap, not from its layers. With the defaults every cost under
      # 100 is free, and so is unseen ground: the planner would dodge obstacles through the road.
      trinary_costmap: false
      track_unknown_space: true
      plugins: [ground_layer, obstacle_layer, inflation_layer]
      ground_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /ground/costs
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Nav2 judges heights in the costmap's frame, where a hill would hide every obstacle from
        # a robot with 3D odometry. The scans hold only what is in the way, so no height is cut.
        min_obstacle_height: -10000.0
        max_obstacle_height: 10000.0
        observation_sources: marks free
        marks:
          topic: /obstacles/scan
          data_type: LaserScan
          marking: true
          clearing: false
          obstacle_max_range: 8.0
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          expected_update_rate: 1.0  # A period in seconds: a dead camera stops the planner.
        free:
          topic: /obstacles/free_scan
          data_type: LaserScan
          marking: false
          clearing: true
          raytrace_max_range: 9.0
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          expected_update_rate: 1.0  # This topic also falls silent when the camera is covered.
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.9
        cost_scaling_factor: 3.0

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.3
      update_frequency: 5.0
      publish_frequency: 2.0
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.1
      trinary_costmap: false
      plugins: [ground_layer, obstacle_layer, inflation_layer]
      ground_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /ground/costs
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -10000.0
        max_obstacle_height: 10000.0
        observation_sources: marks free
        marks:
          topic: /obstacles/scan
          data_type: LaserScan
          marking: true
          clearing: false
          obstacle_max_range: 5.0
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          expected_update_rate: 1.0
        free:
          topic: /obstacles/free_scan
          data_type: LaserScan
          marking: false
          clearing: true
          raytrace_max_range: 6.0
          min_obstacle_height: -10000.0
          max_obstacle_height: 10000.0
          expected_update_rate: 1.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.9
        cost_scaling_factor: 3.0

smoother_server:
  ros__parameters:
    smoother_plugins: [simple_smoother]
    simple_smoother:
      plugin: nav2_smoother::SimpleSmoother

behavior_server:
  ros__parameters:
    local_frame: odom
    global_frame: map
    robot_base_frame: base_link
    max_rotational_vel: 0.6
    # The stock behaviour trees ask for all three.
    behavior_plugins: [spin, backup, wait]
    spin:
      plugin: nav2_behaviors::Spin
    backup:
      plugin: nav2_behaviors::BackUp
    wait:
      plugin: nav2_behaviors::Wait

velocity_smoother:
  ros__parameters:
    max_velocity: [0.6, 0.0, 0.8]
    min_velocity: [0.0, 0.0, -0.8]  # Never backwards: no one has looked for a kerb there.
    max_accel: [1.0, 0.0, 2.0]
    max_decel: [-2.5, 0.0, -3.2]
    velocity_timeout: 0.5

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    state_topic: collision_monitor_state
    source_timeout: 1.0  # A dead camera stops the robot.
    polygons: [approach]
    approach:
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      time_before_collision: 1.2
      min_points: 2  # A thin pole covers few rays.
    observation_sources: [scan]
    scan:
      type: scan
      topic: obstacles/scan

waypoint_follower:
  ros__parameters:
    stop_on_failure: true
    waypoint_task_executor_plugin: wait_at_waypoint
    wait_at_waypoint:
      plugin: nav2_waypoint_follower::WaitAtWaypoint
      waypoint_pause_duration: 0

# Not used, but navigation_launch.py starts it, and it does not come up without a plugin.
docking_server:
  ros__parameters:
    dock_plugins: [simple_charging_dock]
    simple_charging_dock:
      plugin: opennav_docking::SimpleChargingDock
