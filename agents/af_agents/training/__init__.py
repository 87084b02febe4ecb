"""Networks, policies and the one loop that trains them."""
