"""Tables and pictures of runs and datasets."""
