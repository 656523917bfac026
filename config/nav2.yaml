# Nav2 (Jazzy) for a differential-drive sidewalk robot whose only sensor is the camera.
# Set the speeds to your robot's, and its radius in all four places.

/**/navigation_node:
  ros__parameters:
    robot_radius: 0.3

bt_navigator:
  ros__parameters:
    global_frame: map
    robot_base_frame: base_link
    odom_topic: odom
    # In milliseconds. With the default of 20, a busy board aborts every goal.
    default_server_timeout: 1000
    wait_for_service_timeout: 10000
    bt_loop_duration: 50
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
      allow_unknown: false  # ground/drivable gives a cost to the unseen ground that may be tried.

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    costmap_update_timeout: 1.0
    failure_tolerance: 0.5
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    controller_plugins: [FollowPath]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 0.3
      movement_time_allowance: 10.0
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.25
      yaw_goal_tolerance: 0.2
    # Pure pursuit drives only where it faces, which is where the camera has looked.
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.6
      lookahead_dist: 0.8
      allow_reversing: false
      rotate_to_heading_angular_vel: 0.6  # Any faster blurs the picture.
      rotate_to_heading_min_angle: 0.5  # Within the camera's view.
      use_collision_detection: false  # The collision monitor has the fresher and stricter word.
      use_cost_regulated_linear_velocity_scaling: false
      transform_tolerance: 0.3

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.3
      update_frequency: 1.0
      publish_frequency: 0.5
      # Nav2 gives up for good after this. A simulated clock's first tick leaps from 1970 to today.
      initial_transform_timeout: 4000000000.0
      # Rolling, since the cost grid moves with the robot. A goal must lie inside the window.
      rolling_window: true
      width: 60
      height: 60
      resolution: 0.1
      # These two are read from the costmap, not from its layers. With the defaults every cost under
      # 100 is free, and so is unseen ground: the planner would dodge obstacles through the road.
      trinary_costmap: false
      track_unknown_space: true
      plugins: [ground_layer, inflation_layer]
      filters: [keepout_filter]
      ground_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /ground/drivable
      keepout_filter:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /ground/keepout_info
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
      update_frequency: 2.0
      publish_frequency: 1.0
      initial_transform_timeout: 4000000000.0
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.1
      trinary_costmap: false
      plugins: [ground_layer]
      ground_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /ground/drivable

behavior_server:
  ros__parameters:
    local_frame: odom
    global_frame: map
    robot_base_frame: base_link
    max_rotational_vel: 0.6
    behavior_plugins: [spin, wait]
    spin:
      plugin: nav2_behaviors::Spin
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
    source_timeout: 0.4  # The robot stops if navigation_node or odometry does.
    base_shift_correction: false  # The guard is in the base's frame, and follows odometry.
    polygons: [approach]
    approach:
      type: circle
      radius: 0.3
      action_type: approach
      time_before_collision: 1.0
      min_points: 1
    observation_sources: [guard]
    guard:
      type: scan
      topic: /ground/guard

waypoint_follower:
  ros__parameters:
    stop_on_failure: true
    waypoint_task_executor_plugin: wait_at_waypoint
    wait_at_waypoint:
      plugin: nav2_waypoint_follower::WaitAtWaypoint
      waypoint_pause_duration: 0
