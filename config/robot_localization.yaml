# An EKF that owns map→odom. robot.launch.xml starts it with ekf:=true. See docs/nav2.md.

/**/ekf_filter_node:
  ros__parameters:
    frequency: 20.0
    two_d_mode: true
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    world_frame: map
    publish_tf: true
    transform_time_offset: 0.1

    # A pose arrives after newer odometry, so the filter has to go back for it.
    smooth_lagged_data: true
    history_length: 2.0

    # x, y, z; roll, pitch, yaw; their speeds; the accelerations.
    odom0: odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true,  true,  false,
                   false, false, true,
                   false, false, false]

    pose0: pose
    pose0_differential: false
    pose0_config: [true,  true,  false,
                   false, false, true,
                   false, false, false,
                   false, false, false,
                   false, false, false]
