"""Where the ground can be walked on."""
