"""Making the networks that ship. The runtime does not import it."""
