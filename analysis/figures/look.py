"""How a user wants a figure to look. It imports no Matplotlib, so that it can be checked early."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...errors import InputError

STYLES = ("icml", "neurips", "iclr", "aistats", "jmlr", "slides")
WIDTHS = ("column", "page")
SCALES = ("log", "linear")


@dataclass(frozen=True, kw_only=True)
class Look:
    style: str = ""
    width: str = WIDTHS[0]
    size: tuple[float, float] | None = None  # in inches
    panels: tuple[int, ...] = ()  # numbered from 1; empty means all
    xlabel: str | None = None
    ylabel: str | None = None
    xscale: str = SCALES[0]
    names: Mapping[str, str] = field(default_factory=dict)  # of curves, from the old to the new
    lines: tuple[str, ...] = ()  # the formulas of further rates to draw
    ratio: bool = False  # whether each curve is divided by the claimed rate

    @property
    def for_print(self) -> bool:
        """Whether the figure is fitted to a given room, with its words in a caption beside it."""
        return bool(self.style or self.size)

    def chosen(self, count: int) -> list[int]:
        """Return the indices of the panels to draw, among this many."""
        if max(self.panels, default=0) > count:
            raise InputError(
                f"--panels: there are {count} panels. Run without --panels to list them."
            )
        return [number - 1 for number in dict.fromkeys(self.panels)] or list(range(count))


USUAL = Look()


class NoRoomError(InputError):
    """The panels cannot be read in the room that the look gives them."""
