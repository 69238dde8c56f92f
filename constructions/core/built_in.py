"""What a built-in construction may add to the public description: notes, and shortcuts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..maths.quadratic import Solvable
from .definition import Cost, Point, Samples, Vector
from .reduced import ReducedForm
from .sparse import SparseForm
from .streams import Stream


class Size(NamedTuple):
    dimension: int
    sample: int  # how many numbers one sample holds


@dataclass(frozen=True, kw_only=True)
class About:
    """What is known of a construction, for listings, captions and statuses."""

    alias: str = ""  # a descriptive name, which every built-in has
    summary: str = ""
    formulas: Mapping[str, str] = field(default_factory=dict)  # what `scolab list NAME` prints
    provenance: Callable[[Point], str] = lambda p: "user"
    algorithms: tuple[str, ...] = ()  # those that run unless the user chooses, if not GD and SGD
    trials: int | None = None  # the default on a user's grid, if the usual would be too slow
    # A sentence for the reader on how these points were run, if any is needed.
    method: Callable[[Sequence[Point]], str] = lambda points: ""
    any_step: bool = False  # whether its claims do without the smooth instances' 1/T ≤ η ≤ 1
    # Whether the paper's conditions on the instance itself hold.
    conditions_hold: Callable[[Point], bool] = lambda p: True
    # Raises InputError for parameters that are each in range but cannot go together.
    validate: Callable[[Point], None] = lambda p: None
    # The excess risk below which a result is rounding error.
    roundoff: Callable[[Point], float] = lambda p: 0.0
    # (p, "gd" or "sgd", iterate) -> the expected distance of the outputs on neighbouring samples
    exact_distance: Callable[[Point, str, str], float | None] | None = None


@dataclass(frozen=True, kw_only=True)
class Shortcuts:
    """Faster ways to the same results. Each is optional: without any, a construction runs dense."""

    size: Callable[[Point], Size] | None = None  # spares drawing a training set to measure it
    sparse_form: SparseForm | None = None  # with it, the driver runs every variant of GD and SGD
    # (p, "gd" or "sgd") -> a trial's cost on the tuned kernel in cpu/NAME.py, or None for no kernel
    tuned_cost: Callable[[Point, str], Cost | None] = lambda p, algorithm: None
    risk_gradient: Callable[[Vector, Point], Vector] | None = None  # spares finite differences
    # Draws the training set as the kernels do, if that is not by one call of `sample`.
    training_set: Callable[[Stream, Point], Samples] | None = None
    # Where that set is only a surrogate for n samples, this tells the user how to get real ones.
    # A surrogate, like `moving_part`, is valid only for a zero-respecting algorithm.
    surrogate_remedy: Callable[[Point], str] = lambda p: ""
    # Restricts the training set and the start to the coordinates that get a gradient.
    moving_part: Callable[[Samples, Vector, Point], tuple[Samples, Vector]] | None = None
    moving_size: Callable[[Point], Size] | None = None
    reduced_form: ReducedForm | None = None  # for a dimension that no dense run can hold
    # For the spectral back end: the reduced quadratic that GD sees on the training set drawn from a
    # stream, and the cost of solving it for this many outputs.
    quadratic: Callable[[Stream, Point], Solvable] | None = None
    quadratic_cost: Callable[[Point, int], Cost] | None = None

    @property
    def whole_sparse_form(self) -> SparseForm | None:
        """The sparse form, if its slots can hold any iterate of the literal loss."""
        form = self.sparse_form
        return form if form and form.layout.holds_whole_vectors else None
