"""Inverse and forward models, and the decoders from a wanted move to an action."""
