"""Sphinx's settings. `make docs` builds the manual into site/, with the leaderboard beside it."""

from importlib.metadata import version as version_of

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "af-envs"
version = version_of(project)
extensions = ["myst_parser", "sphinx.ext.autodoc"]
default_role = "literal"  # as in Markdown, which the docstrings follow
myst_heading_anchors = 3
# These are the two forms of an equation that GitHub typesets too.
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
autodoc_member_order = "bysource"
html_theme = "furo"
html_math_renderer = "mathml"  # MathJax, the default, would need the network
html_show_copyright = False
html_copy_source = False


def write_mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    is_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block=is_block)
    translator.body.append(f'<p style="overflow: auto hidden">{mathml}</p>' if is_block else mathml)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
