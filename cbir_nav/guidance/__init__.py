"""What a wearable says, and when."""
