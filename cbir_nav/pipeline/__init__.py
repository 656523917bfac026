"""All that lies between the sensors and the outputs, once, with no ROS: see `Pipeline`."""
