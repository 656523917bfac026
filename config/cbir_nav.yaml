# The parameters that are most often changed, at their defaults. Copy this file and pass it as
# params_file:=... It may set any parameter; a launch argument wins over it only if it is given.
# `ros2 param describe NODE NAME` explains each one.

/**/localization_node:
  ros__parameters:
    threads: 1
    min_inliers: 25
    max_sigma_m: 0.5
    map_frame: map
    odom_frame: odom
    transform_tolerance: 0.5
    odometry_drift: 0.05
    halt_after_s: 5.0
    halt_sigma_m: 0.5
    jump_m: 0.5
    confirming_fixes: 3
    serve_from_ll: false

/**/segmentation_node:
  ros__parameters:
    threads: 1
    max_range_m: 12.0
    clearance_m: 2.1

/**/recognition_node:
  ros__parameters:
    threads: 1
    body_radius_m: 0.4

/**/guidance_node:
  ros__parameters:
    step_m: 0.7
    words_per_minute: 220
