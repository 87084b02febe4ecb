"""The manual's Python samples run, and its links lead somewhere."""

import re

import pytest

from helpers import REPOSITORY, python

PAGES = sorted([*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")])


def samples_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("page", list(filter(samples_of, PAGES)), ids=lambda page: page.name)
def test_samples_run(page):
    assert "Traceback" not in python(*samples_of(page)).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_measured_tables(page):
    text = page.read_text(encoding="utf-8")
    assert all((page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", text))
    assert not re.search(r"<!-- [\w-]+ -->\s*<!-- /", text)
