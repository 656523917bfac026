"""GPS logs and poses files."""
