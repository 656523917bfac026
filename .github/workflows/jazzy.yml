# The Dockerfile's install, then the tests, on a real ROS 2: with tf2, vision_msgs, cv_bridge, Nav2
# and `ros2 launch`, which pip's ROS wheels lack.
name: ROS 2 Jazzy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7

      - name: Build
        run: docker build --target test --tag cbir_nav:test .

      # Their tests would be skipped, not failed, if these did not import.
      - name: Import
        run: >
          docker run --rm cbir_nav:test
          python -c "import cv_bridge, nav2_msgs.action, robot_localization.srv, tf2_ros, vision_msgs.msg"

      # Docker's 64 MB would hold only one node's shared memory under our Fast DDS profile.
      - name: Test
        run: docker run --rm --shm-size 2g cbir_nav:test
