"""Turns open obligations into findings: searches for an input, shrinks it, and replays it."""
