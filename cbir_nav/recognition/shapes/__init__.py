"""The navigation paper's RBRC: silhouettes that a user teaches, named at any rotation and size."""
