"""Camera localization against geo-tagged pictures, walkable ground and obstacles."""

__version__ = "0.1.0"
