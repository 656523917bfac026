# The install of docs/install.md, then the tests, on a real ROS 2: with tf2, vision_msgs, cv_bridge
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
    timeout-minutes: 60
    container:
      image: ros:jazzy
      # Docker's 64 MB would hold only one node's shared memory under our Fast DDS profile.
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/cbir_nav

      - name: Install
        run: |
          apt-get update
          apt-get install -y espeak-ng
          rosdep update --rosdistro jazzy
          rosdep install -y --from-paths src --skip-keys "nav2_bringup rviz2"
          python3 -m venv --system-site-packages venv
          touch venv/COLCON_IGNORE
          venv/bin/pip install "numpy<2" "./src/cbir_nav[map,web,text,test]"
          venv/bin/pip install --no-deps "rapidocr>=3.10"
          venv/bin/pip install torch --index-url https://download.pytorch.org/whl/cpu
          venv/bin/playwright install --with-deps chromium

      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash
          venv/bin/python -m colcon build

      - name: Test
        env:
          # The pytest plugins of ROS's launch_testing fit only Ubuntu's own pytest.
          PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1
        run: |
          source install/setup.bash
          source venv/bin/activate
          # Their tests would be skipped, not failed, if these did not import.
          python -c "import cv_bridge, robot_localization.srv, tf2_ros, vision_msgs.msg"
          cd src/cbir_nav
          python -m pytest
