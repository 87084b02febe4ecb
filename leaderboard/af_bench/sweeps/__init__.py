"""Agents × datasets × seeds, in local processes or on a Ray cluster."""
