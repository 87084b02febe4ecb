"""The catalog's hashes, reference returns and tolerances, and its tables in the manual."""
