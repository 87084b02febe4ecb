"""Sphinx's settings. `make docs` builds the manual into site/, with the leaderboard beside it."""

from importlib.metadata import version as version_of

project = html_title = "af-envs"
version = version_of(project)
extensions = ["myst_parser", "sphinx.ext.autodoc"]
default_role = "literal"  # as in Markdown, which the docstrings follow
myst_heading_anchors = 3
autodoc_member_order = "bysource"
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
