"""The files that users keep: maps, indexes and models."""
