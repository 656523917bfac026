"""What a robot needs between perception and Nav2: where it may drive, and where to go next."""
