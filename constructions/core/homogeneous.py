"""A homogeneous model as the laboratory runs it: a problem that is scored on the unit sphere."""

from dataclasses import dataclass, field

from .built_in import About, Shortcuts
from .construction import Construction
from .definition import Point
from .family import Family
from .problem import Problem
from .sphere import Sphere
from .validation import adopt

_PLAIN_STEPS = "is scored at the direction of the last iterate, with no momentum or projection"
HOMOGENEOUS = Family(
    name="homogeneous",
    default_iterate="last",
    unsupported_settings=dict.fromkeys(("momentum", "radius", "iterate"), _PLAIN_STEPS),
    why_no_solver="is scored at a direction, and its training risk is least at 0 or at infinity",
    why_no_sum="is scored on the sphere, where risks do not add",
    usual_metrics=("training_risk", "population_risk"),
    own_measures=(
        "paired_gap",
        "accuracy",
        "training_accuracy",
        # A norm or a step may be too small for a float, so their logarithms are kept.
        "log10_norm",
        "log10_nominal_step",
        "log10_effective_step",
        "least_rho",
        "largest_rho",
    ),
    caption="Losses and accuracies are those of the weights' direction.",
    growth_is_divergence=False,
    check_tries_every_choice=False,  # a network has too many combinations of them
    listed_with_its_grid=False,
)


@dataclass(frozen=True, eq=False)
class HomogeneousModel(Problem):
    family = HOMOGENEOUS
    sphere: Sphere = field(kw_only=True)

    def spare_samples(self, p: Point) -> float:
        return self.sphere.spare(p)

    def least_risk_is_known(self, p: Point) -> bool:
        return self.sphere.least_is_known(p)

    def gradient_work(self, p: Point) -> float:
        return self.sphere.step_work(p)


def adopt_homogeneous(
    construction: Construction, about: About, shortcuts: Shortcuts, sphere: Sphere
) -> HomogeneousModel:
    """Validate a construction as `adopt` does, and return it as a homogeneous model."""
    checked = adopt(construction)
    return HomogeneousModel(
        checked.name, checked.parameters, construction, about, shortcuts, sphere=sphere
    )


def sphere_of(problem: Problem) -> Sphere:
    """Return the `Sphere` of a problem that is known to be a homogeneous model."""
    assert isinstance(problem, HomogeneousModel)
    return problem.sphere
