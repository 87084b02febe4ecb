"""Makes a catalog dataset by running its demonstrators."""
