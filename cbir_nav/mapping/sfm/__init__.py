"""Structure from motion: from matched pictures to poses and lenses, in a frame of any scale."""
