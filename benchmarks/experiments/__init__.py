"""Studies of the agents that go beyond their submissions."""
