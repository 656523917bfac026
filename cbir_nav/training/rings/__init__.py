"""Training the keypoints' descriptor, on drawn scenes alone."""
