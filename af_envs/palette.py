"""Colours that all worlds share, as RGB bytes."""

Colour = tuple[int, int, int]

FLOOR = (236, 233, 224)
WALL = (58, 66, 82)
AGENT = (222, 45, 38)
GOAL = (49, 163, 84)
PIT = (84, 39, 143)
EXIT = (240, 190, 50)
BLANK = (150, 150, 150)
WATER = (70, 120, 180)
ICE = (190, 222, 240)
DECOYS = (
    (30, 80, 230),
    (250, 215, 20),
    (200, 40, 210),
    (20, 210, 220),
    (250, 130, 10),
    (110, 230, 30),
    (15, 15, 15),
)
VOID = (0, 0, 0)  # where MuJoCo draws nothing


def rgba(colour: Colour) -> str:
    """As MuJoCo's XML spells a colour."""
    return " ".join(f"{channel / 255:.4f}" for channel in (*colour, 255))
