"""Draws seconds as an SVG: a panel of bars for each group, with the first bar as the baseline."""

from collections.abc import Mapping
from html import escape

_LEFT, _PANEL, _BAR, _ROW = 84, 240, 150, 32
_BASELINE, _OTHERS = "#8c959f", "#0969da"


def draw(title: str, panels: Mapping[str, Mapping[str, float]]) -> str:
    rows = list(next(iter(panels.values())))
    width, height = _LEFT + _PANEL * len(panels), 52 + _ROW * len(rows)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="14" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
    ]
    lines += [f'<text x="12" y="{61 + _ROW * row}">{escape(name)}</text>' for row, name in enumerate(rows)]
    for column, (heading, bars) in enumerate(panels.items()):
        x = _LEFT + _PANEL * column
        lines.append(f'<text x="{x}" y="28" font-weight="bold">{escape(heading)}</text>')
        for row, seconds in enumerate(bars.values()):
            y, length = 44 + _ROW * row, round(_BAR * seconds / max(bars.values()))
            lines.append(f'<rect x="{x}" y="{y}" width="{length}" height="24" fill="{_OTHERS if row else _BASELINE}"/>')
            lines.append(f'<text x="{x + length + 8}" y="{y + 17}">{seconds / 60:,.0f} min</text>')
    return "\n".join([*lines, "</svg>\n"])
