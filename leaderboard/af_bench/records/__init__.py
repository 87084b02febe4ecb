"""What a run stores: results, traces and tracks, and their schemas."""
