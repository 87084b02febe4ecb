"""From a dataset's id to its data, wherever that has to come from."""
