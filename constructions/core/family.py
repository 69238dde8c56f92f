"""A family holds what its problems have in common: their defaults, limits and measures."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str  # it selects how outputs are scored, and which premises `check` tests
    default_iterate: str = "average"
    # Each reason below is worded to follow a problem's name, and is empty if there is none.
    # This has the fields of a variant that must keep their defaults, each with the reason.
    unsupported_settings: Mapping[str, str] = field(default_factory=dict)
    why_no_solver: str = ""
    why_no_sum: str = ""
    usual_metrics: tuple[str, ...] = ()  # built-in ones that every trial gets, beyond risk and gap
    own_measures: tuple[str, ...] = ()  # those that its scoring adds to each outcome
    caption: str = ""  # what a reader must know of how it is scored
    growth_is_divergence: bool = True  # if not, the iterates' norm is not monitored
    check_tries_every_choice: bool = True  # of each text parameter
    listed_with_its_grid: bool = True  # whether `list` explains the horizon and the default grid


# A construction of the public type, which is scored at its output as it is.
STANDARD = Family(name="standard", unsupported_settings={"step_kind": "is not a homogeneous model"})
