"""The catalog: which datasets exist, how they are judged, and the hashes that they must have."""
