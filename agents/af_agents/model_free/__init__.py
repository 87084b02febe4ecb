"""What the agents without a graph share."""
