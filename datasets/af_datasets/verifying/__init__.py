"""Checks a stored dataset against its hashes and its simulator."""
