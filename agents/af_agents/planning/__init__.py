"""What the agents with a graph share: values over its edges, and the choice among them."""
