"""Trains the robots' demonstrators, which needs both torch and the environments."""
