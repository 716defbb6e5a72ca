"""The card in which a notebook shows a result."""

from collections.abc import Iterable
from html import escape

MUTED = "color:var(--jp-ui-font-color2,#667085)"


def html_card(content: str, notes: Iterable[str] = ()) -> str:
    """A result as a notebook shows it: HTML, then plain notes. MathJax would take $5 for a formula."""
    content += "".join(f'<div style="{MUTED}">{escape(note)}</div>' for note in notes)
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:960px;padding:12px 16px;font-size:13px;'
        f'line-height:1.5;border:1px solid var(--jp-border-color2,#e0e4ea);border-radius:8px">{content}</div>'
    )


def html_table(rows: Iterable[Iterable[str]], style: str = "") -> str:
    """Rows of ``<td>`` elements, without the stripes and the equal columns that Jupyter would give them."""
    body = "".join(f'<tr style="background:none">{"".join(cells)}</tr>' for cells in rows)
    return f'<table style="margin:6px 0;font-size:13px;table-layout:auto;{style}">{body}</table>'
