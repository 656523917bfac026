"""What to say to someone on foot, and how it sounds."""
