"""A phone's browser as the camera, the GPS, the earphones and the remote control."""
