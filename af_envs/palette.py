"""Colours that all worlds share, as RGB bytes."""

FLOOR = (236, 233, 224)
WALL = (58, 66, 82)
AGENT = (222, 45, 38)
GOAL = (49, 163, 84)
PIT = (84, 39, 143)
ICE = (190, 222, 240)
