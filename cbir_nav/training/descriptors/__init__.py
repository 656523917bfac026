"""Training the dense descriptor."""
