"""ROS 1 and ROS 2 bags, read without their closing index, which a power loss takes with it."""
