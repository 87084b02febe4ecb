"""One run from start to end: grounding, fitting, evaluating and writing."""
