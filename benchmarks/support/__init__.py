"""What the benchmarks and the tests share: scenes with exact truth, file writers and a ROS rig."""
