"""What all training shares: the loop, its device, its curves, and resuming after a kill."""
