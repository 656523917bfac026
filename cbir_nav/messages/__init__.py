"""Results as the plain fields of ROS messages, which the nodes publish and a replay records."""
