"""What is measured of a fitted agent. `measure.py` lists every metric."""
