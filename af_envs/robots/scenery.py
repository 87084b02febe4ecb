"""Restyles Gymnasium's models so that a task can be read off 64×64 pixels. The physics stays as it is."""

from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from af_envs import palette
from af_envs.palette import Colour

LIMBS = (
    (250, 250, 250),
    (255, 159, 28),
    (46, 196, 182),
    (255, 90, 160),
    (90, 140, 255),
    (190, 240, 70),
    (190, 120, 255),
)
_HIDDEN_GROUP = "5"


class Scenery:
    def __init__(self, path: str) -> None:
        self._root = ElementTree.parse(path).getroot()
        for parent in list(self._root.iter()):
            parent.attrib.pop("material", None)
            for child in [child for child in parent if child.tag in ("asset", "camera", "light", "visual")]:
                parent.remove(child)
        self.world = self.find("worldbody")
        for fixture in self.world.findall("geom"):
            fixture.set("group", _HIDDEN_GROUP)
        light = {"ambient": "0.6 0.6 0.6", "diffuse": "0.4 0.4 0.4", "specular": "0 0 0"}
        SubElement(SubElement(self._root, "visual"), "headlight", light)
        # MuJoCo warns of this attribute, and logs the warning to a file in the working folder.
        self.total_mass = float(self.find("compiler").attrib.pop("settotalmass", 0))

    def find(self, path: str) -> Element:
        element = self._root.find(f".//{path}")
        if element is None:
            raise LookupError(f"Gymnasium's model has no {path}")
        return element

    def body(self, name: str) -> Element:
        return self.find(f"body[@name='{name}']")

    def paint(self, bodies: Iterable[Element]) -> None:
        """Give each of the bodies the next colour."""
        for number, body in enumerate(bodies):
            for geom in body.findall("geom"):
                geom.set("rgba", palette.rgba(LIMBS[number % len(LIMBS)]))

    @staticmethod
    def mark(parent: Element, colour: Colour, **shape: str) -> None:
        """Add something to see, which has no mass and collides with nothing."""
        SubElement(parent, "site", shape, rgba=palette.rgba(colour))

    @staticmethod
    def aim(parent: Element, **view: str) -> None:
        SubElement(parent, "camera", view, name="observer")

    def xml(self) -> str:
        return ElementTree.tostring(self._root, encoding="unicode")
