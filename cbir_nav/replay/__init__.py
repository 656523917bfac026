"""The nodes' stages over a recording, with no ROS: poses, a bag of their topics and a report."""
