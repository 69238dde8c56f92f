"""The names and phrases that the claims about `lattice` share."""

NAME = "lattice"
SOURCE = "scolab's own, not peer-reviewed"
CAVEAT = (
    "The instance lattice and its lower bound are scolab's own, not peer-reviewed, and not known "
    "to be new. Its dimension is exponential in ηT/n. The proof, in docs/long-horizon.md, covers "
    "fewer levels than the default ones, on which the slopes are measured."
)
CITATION = {
    "key": "scolab-lattice",
    "authors": ["scolab"],
    "title": "The rate at long horizons",
    "note": "In scolab's docs/long-horizon.md. Not peer-reviewed, and not known to be new",
    "cited_as": SOURCE,
}
