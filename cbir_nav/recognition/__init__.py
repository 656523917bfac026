"""Who and what is in the way, and what signals and signs show."""
