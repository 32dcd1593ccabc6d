"""Decides which findings fail a build. None of this changes the verdict."""
