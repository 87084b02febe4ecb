"""A dataset's files on disk, and how they are written and read."""
