"""Which states are one step apart: candidate edges, and the certificates that accept them."""
