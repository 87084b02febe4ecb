"""Pictures that move behind a scene: procedural ones, or a user's files."""
