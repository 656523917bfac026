"""Putting a model on the Earth: upright, to scale, and with errors that are true."""
