"""Sphinx configuration of the manual. The build uses no network, and neither do the built pages."""

from docutils import nodes
from math_core import LatexToMathML

MATH_CONVERTER = LatexToMathML()

project = "frpcurate"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["README.md"]  # index.rst includes it

# These settings give the pages the same anchors and formulas as on GitHub.
myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_dmath_allow_space = False

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "frpcurate manual"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False


def render_inline_math(translator, node):
    """Append the LaTeX formula in `node` to the output of `translator`, as inline MathML."""
    translator.body.append(MATH_CONVERTER.convert_with_local_state(node.astext(), displaystyle=False))
    raise nodes.SkipNode


def render_block_math(translator, node):
    """Append the LaTeX formula in `node` to the output of `translator`, as a MathML block."""
    mathml = MATH_CONVERTER.convert_with_local_state(node.astext(), displaystyle=True)
    translator.body.append(f'<div class="formula">{mathml}</div>')
    raise nodes.SkipNode


def setup(app):
    """Register the MathML renderer with `app`. Sphinx's default renderer loads MathJax from the network."""
    app.add_html_math_renderer("mathml", (render_inline_math, None), (render_block_math, None))
