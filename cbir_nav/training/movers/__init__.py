"""Training the small detector of what can move."""
