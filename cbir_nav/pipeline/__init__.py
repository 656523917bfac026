"""The one wiring of the stages, with no ROS. A node runs one part of it, and a replay runs all."""
