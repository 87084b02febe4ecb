"""Users' names: how they are printed, and how they are sorted."""

import re

# Control characters but the newline, Unicode's line breaks and direction overrides, and undecodable bytes.
# str.isprintable would also refuse the spaces and joiners that names in many scripts need.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""The text with whatever a terminal would obey spelled out, such as `\x1b`. Newlines stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key under which 2 comes before 10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d{1,100})", text)]
