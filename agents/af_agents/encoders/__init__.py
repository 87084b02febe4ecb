"""Encoders: observations to latent vectors in which near means few steps away."""
