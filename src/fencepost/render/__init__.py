"""Reports for people and for programs. Reads results only."""
