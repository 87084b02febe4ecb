"""An entry's name, and the folder that it gives."""

import re
import unicodedata

from af_agents import agent_names
from af_agents.registry import built_in_name


def folder_of(method: str) -> str:
    """Accents are dropped, since file systems disagree on how to store them."""
    bare = "".join(part for part in unicodedata.normalize("NFKD", method) if not unicodedata.combining(part))
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", bare).casefold()).strip("-")


def is_borrowed(method: str, agent: str) -> bool:
    """Whether the name is that of a built-in agent other than this one, however it is spelled."""
    plain = folder_of(method).replace("-", "")
    return any(name.replace("-", "") == plain and name != built_in_name(agent) for name in agent_names())
