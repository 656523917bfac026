"""`cbir-nav walk`: the pipeline on a live camera, with no ROS."""
