"""What segmentation makes of a frame, in a form that later stages take."""
