"""The stages' results as the fields of ROS messages, for nodes and recorded bags alike."""
