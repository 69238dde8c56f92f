"""The names and phrases that this paper's claims share."""

from ....analysis.wording import CAVEATS

NAME = "smooth-sco"
AUTHORS = "Zhang, Teng and Zhang"
CAVEAT = CAVEATS["reconstructed"]
STEP_SIZES = "1/T ≤ η ≤ 1"
SOME = "some smooth convex problem"
SOME_REALIZABLE = "some realizable smooth convex problem"
EVERY_REALIZABLE = "every realizable smooth convex problem"
