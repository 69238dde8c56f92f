"""Measure a figure's texts, wrap them, and find those that collide."""

import math
import re
from collections.abc import Iterator
from itertools import combinations

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

FORMULA = re.compile(r"(?<!\\)\$.+?(?<!\\)\$")
_CLEARANCE = {"x": 3.0, "y": 2.0}  # points between the labels of two ticks


def literal(text: str) -> str:
    """Escape a user's text, where Matplotlib would read $ as mathematics."""
    return text.replace("$", r"\$")


def wrap(label: Text, room: float, most_lines: float = math.inf) -> bool:
    """Break a label into lines no longer than `room` pixels, and return whether it then fits."""

    def fits(line: str) -> bool:
        label.set_text(line)
        box = label.get_window_extent()
        return bool((box.height if label.get_rotation() else box.width) <= room)

    whole = label.get_text()
    if fits(whole):
        return True
    # Spaces within a formula mean nothing, and a line may not end at one.
    text = FORMULA.sub(lambda found: re.sub(r"(?<!\\) ", "{}", found[0]), whole)
    clauses = re.split(r"(?<=,) ", text) if label.get_parse_math() else [whole]
    words = [word for each in clauses for word in ([each] if fits(each) else each.split(" "))]
    lines = words[:1]
    for word in words[1:]:
        lines[-1:] = [joined] if fits(joined := f"{lines[-1]} {word}") else [lines[-1], word]
    return fits("\n".join(lines)) and len(lines) <= most_lines


def shown_ticks(axis: Axis) -> dict[float, Text]:
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (min(high - low, low) if axis.get_scale() == "log" else high - low)
    ticks = zip(axis.get_majorticklocs(), axis.get_major_ticks(), strict=True)
    axis.get_majorticklabels()  # this gives each tick its place and its text
    return {at: tick.label1 for at, tick in ticks if low - slack <= at <= high + slack}


def thin_ticks(axes: Axes) -> None:
    """Keep every second tick, or every third and so on, until their labels are clear."""
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        ticks, clearance = shown_ticks(axis), _CLEARANCE[name] * axes.figure.dpi / 72
        labels = {at: label for at, label in sorted(ticks.items()) if label.get_text()}
        visible = [label.get_visible() for label in labels.values()]
        for label in labels.values():  # a shared axis hides its labels, but must thin alike
            label.set_visible(True)
        boxes = [label.get_window_extent().padded(clearance / 2) for label in labels.values()]
        for label, was in zip(labels.values(), visible, strict=True):
            label.set_visible(was)
        stride = 1
        while any(a.overlaps(b) for a, b in combinations(boxes[::stride], 2)):
            stride += 1
        if stride > 1:
            axis.set_major_locator(FixedLocator(list(labels)[::stride]))


def _texts(figure: Figure) -> Iterator[Text]:
    yield from figure.texts
    for legend in figure.legends:
        yield from legend.get_texts()
    for axes in figure.axes:
        yield from (axes.title, *axes.texts)
        for axis in (axes.xaxis, axes.yaxis):
            yield from (axis.label, axis.get_offset_text(), *shown_ticks(axis).values())


def is_crowded(figure: Figure) -> bool:
    """Tell whether any text overlaps another, or leaves the figure."""
    texts = (text for text in _texts(figure) if text.get_visible() and text.get_text())
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    inside = (figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())
    return not all(inside) or any(a.overlaps(b) for a, b in combinations(boxes, 2))
