"""Cameras, poses, the Earth and the ground plane."""
