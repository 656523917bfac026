"""Replay, scores and reports, and the rendered street with exact truth."""
