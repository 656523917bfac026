"""From geo-tagged pictures to geo-tagged 3D points."""
