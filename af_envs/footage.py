"""Decodes a user's pictures and videos into small RGB frames."""

import subprocess
from contextlib import closing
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


def duration(path: Path) -> float:
    """In seconds, or 0 where the file does not say."""
    with closing(imageio_ffmpeg.read_frames(str(path), input_params=_LOCAL)) as reader:
        return next(reader)["duration"]


def read_clip(path: Path, start: float, frames: int, side: int) -> Array:
    """The central square of up to so many frames. imageio would skip over damage without a word."""
    square = f"scale=iw*sar:ih,crop='min(iw,ih)':'min(iw,ih)',scale={side}:{side}:flags=area"
    reading = ["-nostdin", "-v", "error", "-xerror", *_LOCAL, *(["-ss", str(start)] if start else [])]
    writing = ["-frames:v", str(frames), "-vf", square, "-fps_mode", "passthrough", "-pix_fmt", "rgb24"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *reading, "-i", str(path), *writing, "-f", "rawvideo", "-"]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").partition("\n")[0]
        raise OSError(complaint.rpartition("] ")[2] or "it has no frames")
    return np.frombuffer(done.stdout, np.uint8).reshape(-1, side, side, 3)
