"""Carrying the pose by sight, where the map does not reach."""
