"""The manual's pictures of the environments."""
