"""The names and phrases that the claims about bounded domains share."""

NAME = "bounded"
SOURCE = "scolab's own, not peer-reviewed, not known to be new"
STATUS = (
    "These instances and their bounds are scolab's own, not peer-reviewed, and not known to be "
    "new. Their dimensions are exponential."
)
CITATION = {
    "key": "scolab-bounded",
    "authors": ["scolab"],
    "title": "The tight rates of GD on a bounded domain",
    "note": "In scolab's docs/bounded.md. Not peer-reviewed, and not known to be new",
    "cited_as": SOURCE,
}
ITERATES = ("average", "last")
# Trials differ only in their few repeated samples.
TRIALS = 32
