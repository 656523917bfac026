"""The search page that `cbir-nav serve` shows."""
