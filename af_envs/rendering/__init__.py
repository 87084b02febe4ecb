"""From a world's state to a frame, a pixel observation or a window."""
