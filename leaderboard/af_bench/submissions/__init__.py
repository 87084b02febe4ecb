"""Leaderboard entries: making them, and checking them without running their code."""
