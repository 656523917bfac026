"""Training the segmentation network. Only `fit` needs torch."""
