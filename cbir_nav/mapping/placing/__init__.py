"""Georeferencing: making a model upright and to scale, and estimating its errors."""
