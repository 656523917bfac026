"""The signatures that the sketch method compares."""
