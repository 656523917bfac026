"""Where the camera is in a map."""
