"""Keeps what a user wrote as text, in a table's cell."""

from af_datasets.text import printable

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # some locales take the full-width forms too


def one_line(text: str) -> str:
    """A second line could pass for another row."""
    return printable(text).replace("\n", r"\n")


def spelled_out(text: str) -> str:
    """For the name of a ranked entry, which an invisible character would let pass for another's."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def no_formula(text: str) -> str:
    """For CSV. A spreadsheet would run a cell that starts like a formula, unless it has an apostrophe."""
    line = one_line(text)
    return f"'{line}" if line.lstrip().startswith(_FORMULA_STARTS) else line
