"""The `cbir-nav` command: one module a sub-command."""
