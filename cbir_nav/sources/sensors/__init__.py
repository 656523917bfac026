"""Sensor messages, from a bag or a live topic, joined into frames."""
