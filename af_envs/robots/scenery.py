"""Restyles Gymnasium's models so that a task can be read off 64×64 pixels. The physics stays as it is."""

import copy
import io
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image

from af_envs import palette
from af_envs.arrays import Array
from af_envs.palette import Colour
from af_envs.robots import textures

LIMBS = (
    (250, 250, 250),
    (255, 159, 28),
    (46, 196, 182),
    (255, 90, 160),
    (90, 140, 255),
    (190, 240, 70),
    (190, 120, 255),
)
# The agent has many hues. A ghost has two shades of one, which is never the target's red.
GHOSTS = (
    ((40, 80, 255), (120, 190, 255)),
    ((225, 30, 225), (255, 160, 255)),
    ((255, 235, 0), (255, 250, 130)),
    ((30, 225, 30), (160, 255, 150)),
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
        self.files: dict[str, bytes] = {}  # that the XML names
        self._backdrop: list[Element] = []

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

    def light(self) -> None:
        """Add a sun, and give the limbs a surface that shows it."""
        self.find("headlight").attrib.update(ambient="0.5 0.5 0.5", diffuse="0.25 0.25 0.25")
        sun = {"dir": "0.45 0.4 -0.8", "diffuse": "0.5 0.48 0.42", "specular": "0.3 0.3 0.3"}
        SubElement(self.world, "light", sun, directional="true", castshadow="false")
        skin = self.material("skin", textures.grain(), "cube", specular="0.6", shininess="0.4")
        for geom in self.world.iterfind("body//geom"):
            geom.set("material", skin)

    def texture(self, name: str, picture: Array, kind: str) -> None:
        file = io.BytesIO()
        Image.fromarray(picture).save(file, "png", compress_level=1)
        self.files[f"{name}.png"] = file.getvalue()
        SubElement(SubElement(self._root, "asset"), "texture", name=name, type=kind, file=f"{name}.png")

    def material(self, name: str, picture: Array, kind: str = "2d", **surface: str) -> str:
        self.texture(name, picture, kind)
        surface = {"specular": "0"} | surface
        SubElement(SubElement(self._root, "asset"), "material", surface, name=name, texture=name)
        return name

    def floor(self, material: str, moves: bool = False, **shape: str) -> None:
        """Add a plane. Unless it moves in the picture, it belongs to the backdrop."""
        inert = {"type": "plane", "contype": "0", "conaffinity": "0", "rgba": "1 1 1 1"}
        (self.world if moves else self._backdrop).append(Element("geom", inert | shape, material=material))

    def double(self, name: str, shades: tuple[Colour, ...]) -> Element:
        """Add a copy of a body and its limbs in these shades, and give the frame that places it."""
        body = copy.deepcopy(self.body(name))
        for number, limb in enumerate(body.iter("body")):
            for shape in (*limb.findall("geom"), *limb.findall("site")):
                shape.set("rgba", palette.rgba(shades[number % len(shades)]))
        for element in body.iter():
            element.attrib.pop("name", None)
        frame = SubElement(self.world, "body")
        frame.append(body)
        return frame

    def recede(self, frame: Element, factor: float) -> None:
        """Move a body away from the camera and enlarge it to match, which changes only what hides what."""
        eye = _numbers(self.find("camera").attrib["pos"])
        place = eye + factor * (_numbers(frame.get("pos", "0 0 0")) - eye)
        for element in frame.iter():
            for length in element.attrib.keys() & {"pos", "size", "fromto"}:
                element.set(length, _text(factor * _numbers(element.attrib[length])))
        frame.set("pos", _text(place))

    def xml(self) -> str:
        return ElementTree.tostring(self._root, encoding="unicode")

    def backdrop_xml(self) -> str:
        """The model of what lies behind everything that moves."""
        root = Element("mujoco")
        root.extend(element for element in self._root if element.tag in ("compiler", "visual", "asset"))
        fixed = [element for element in self.world if element.tag in ("camera", "light")]
        SubElement(root, "worldbody").extend(fixed + self._backdrop)
        return ElementTree.tostring(root, encoding="unicode")


def _numbers(text: str) -> Array:
    return np.array(text.split(), dtype=float)


def _text(numbers: Array) -> str:
    return " ".join(map(str, numbers))
