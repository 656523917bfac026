"""The rendered street, walks along it, and the demo. The runtime does not import it."""
