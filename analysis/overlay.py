"""Put the curves of several claims into common panels, each still under its own bound."""

from collections.abc import Iterable
from dataclasses import replace

from .curves import Curve, Section
from .wording import sentences_of


def _joined(sections: list[Section]) -> Section:
    panels: dict[tuple[str, ...], list[Curve]] = {}
    for curve in (curve for section in sections for curve in section.curves):
        panels.setdefault((curve.metric, curve.axis, curve.fixed), []).append(curve)
    curves = (replace(each, sweep=own[0].sweep) for own in panels.values() for each in own)

    def together(field: str) -> str:
        texts = (getattr(section, field) for section in sections)
        return " ".join(
            dict.fromkeys(each for text in texts if text for each in sentences_of(text))
        )

    words = {field: together(field) for field in ("headline", "remark", "method")}
    return replace(sections[0], curves=tuple(curves), bound=None, **words)  # type: ignore[arg-type]


def overlaid(sections: Iterable[Section]) -> list[Section]:
    """Join the sections of one instance. Curves with the same axis and settings share a panel."""
    by_instance: dict[str, list[Section]] = {}
    for section in sections:
        by_instance.setdefault(section.title, []).append(section)
    return [own[0] if len(own) == 1 else _joined(own) for own in by_instance.values()]
