"""Keypoints, colour, texture and the classifiers that work on them."""
