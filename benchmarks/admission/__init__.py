"""The admission test of the challenge suite."""
