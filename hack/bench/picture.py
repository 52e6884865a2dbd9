"""Draws the gains as an SVG: three pairs of bars."""

from .outcome import Outcome

_SIDES = (("Kueue alone", "#8c959f"), ("With Gangway", "#0969da"))
_LEFT, _PANEL, _BAR = 120, 240, 170


def draw(alone: Outcome, gangway: Outcome) -> str:
    sides = (alone, gangway)
    longest = max(each.mean_seconds for each in sides)
    # Each bar is its share of the full length, and its label.
    panels = {
        f"Runs finished, of {alone.runs}": [
            (len(each.finished) / each.runs, str(len(each.finished))) for each in sides
        ],
        "Mean time to finish": [
            (each.mean_seconds / longest, f"{'≥ ' if each.unfinished else ''}{each.mean_seconds:.0f} s")
            for each in sides
        ],
        "Held quota doing useful work": [(each.useful_percent / 100, f"{each.useful_percent:.0f}%") for each in sides],
    }
    width = _LEFT + _PANEL * len(panels)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 124" width="{width}" height="124"'
        ' font-family="sans-serif" font-size="14" fill="#1f2328">',
        "<title>The same gangs and multi-step runs under Kueue alone and with Gangway</title>",
        f'<rect width="{width}" height="124" rx="6" fill="#fff"/>',
    ]
    lines += [f'<text x="12" y="{63 + 36 * row}">{side}</text>' for row, (side, _) in enumerate(_SIDES)]
    for column, (title, bars) in enumerate(panels.items()):
        x = _LEFT + _PANEL * column
        lines.append(f'<text x="{x}" y="28" font-weight="bold">{title}</text>')
        for row, (share, label) in enumerate(bars):
            y, length = 44 + 36 * row, round(_BAR * share)
            lines.append(f'<rect x="{x}" y="{y}" width="{length}" height="28" fill="{_SIDES[row][1]}"/>')
            lines.append(f'<text x="{x + length + 8}" y="{y + 19}">{label}</text>')
    return "\n".join([*lines, "</svg>\n"])
