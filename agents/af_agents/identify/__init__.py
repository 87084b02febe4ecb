"""Latent actions from demonstrator diversity (Schur, "Action-Free Offline RL via Demonstrator Diversity").

In one state, each demonstrator's distribution of next states is a mixture of the same few kernels, so the
distributions lie in a simplex whose corners are the kernels. If the demonstrators are sufficiently
scattered, it is the smallest simplex that holds them.
"""
