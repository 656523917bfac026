"""Search of a picture database."""
