"""Measuring a lens, to be written to a file: from a board, or from a walk in a map."""
