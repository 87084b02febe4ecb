"""Decodes a user's pictures and videos into small RGB frames."""

import re
import subprocess
from fractions import Fraction
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageOps

from af_envs.arrays import Array

PICTURES = (".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
VIDEOS = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ogv", ".webm", ".wmv")
_WIDEST = 2  # of a picture's two sides, the longer over the shorter
_UNDER_ALPHA = (128, 128, 128, 255)
_LOCAL = ["-protocol_whitelist", "file"]
_NO_FRAMES = "it has no frames"


def is_video(path: Path) -> bool:
    if path.suffix.lower() != ".gif":
        return path.suffix.lower() in VIDEOS
    with Image.open(path) as image:
        return getattr(image, "is_animated", False)


def read_picture(path: Path, side: int) -> Array:
    """Upright, with this many pixels on its shorter side."""
    with Image.open(path) as file:
        file.draft(None, (side, side))
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these to white. Few cameras fill all the bits, so the brightest sets the scale.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        image = Image.fromarray((values * (255 / (values.max() or 1))).astype(np.uint8))
    width, height = (round(side * min(length / min(image.size), _WIDEST)) for length in image.size)
    image = ImageOps.fit(image.convert("RGBA"), (width, height))
    ground = Image.new("RGBA", image.size, _UNDER_ALPHA)
    return np.asarray(Image.alpha_composite(ground, image).convert("RGB"))


def clip_count(path: Path, seconds: int) -> int:
    """How many clips of that length a video holds, at least 1. The file's duration would count its sound."""
    # This decodes nothing. It lists each frame's stream, decoding time, display time and duration.
    listing = _ffmpeg("-i", str(path), "-an", "-sn", "-c", "copy", "-f", "framecrc").decode()
    frames = re.findall(r"^0, *(-?\d+), *(-?\d+), *(\d+),", listing, re.MULTILINE)
    if not frames:
        raise OSError(_NO_FRAMES)
    tick = Fraction(re.findall(r"^#tb 0: (\S+)", listing, re.MULTILINE)[0])
    # AVI and MPEG-1 files give many frames no display time, which is then listed as the lowest integer.
    last, held = max((max(int(decoded), int(shown)), int(held)) for decoded, shown, held in frames)
    # A clip that began while the last frame is held would be empty.
    return max(1, min((last + held) * tick // seconds, last * tick // seconds + 1))


def read_clip(path: Path, start: float, frames: int, side: int) -> Array:
    """The central square of up to so many frames. imageio would skip over damage without a word."""
    square = f"scale=iw*sar:ih,crop='min(iw,ih)':'min(iw,ih)',scale={side}:{side}:flags=area"
    reading = ["-xerror", *(["-ss", str(start)] if start else []), "-i", str(path)]
    writing = ["-frames:v", str(frames), "-vf", square, "-fps_mode", "passthrough", "-pix_fmt", "rgb24"]
    return np.frombuffer(_ffmpeg(*reading, *writing, "-f", "rawvideo"), np.uint8).reshape(-1, side, side, 3)


def _ffmpeg(*arguments: str) -> bytes:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-v", "error", *_LOCAL, *arguments, "-"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").partition("\n")[0]
        raise OSError(complaint.rpartition("] ")[2] or _NO_FRAMES)
    return done.stdout
