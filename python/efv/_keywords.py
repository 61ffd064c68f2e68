"""What to tell someone who passes a keyword that efv does not have."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from ._options import RENAMED

# Other libraries' names for the same thing.
_SYNONYMS = RENAMED | {
    "k": "n_components",
    "max_iter": "iterations",
    "max_samples": "samples",
    "n_clusters": "n_components",
    "n_iter": "iterations",
    "n_jobs": "threads",
    "n_modes": "n_components",
    "normalize": "l2",
    "reg_covar": "floor",
    "tol": "tolerance",
    "verbose": "progress",
}

# Keywords that efv has no match for, some of which look like one that means something else.
_REMARKS = {
    "covariance_type": "efv's Gaussians are diagonal",
    "covariances_init": "pass their reciprocals as precisions_init",
    "degree": "efv's classifier is linear",
    "kernel": "efv's classifier is linear",
    "sample_weights": "a classifier's fit takes sample_weight",
    "penalty": "the penalty is always L2",
    "groups": "pass it to fit",
    "sample_weight": "pass it to a classifier's fit",
    "weights": "see class_weight, a classifier's sample_weight and a mixture's weights_init",
}


def _stem(name: str) -> str:
    return name.lower().removeprefix("num_").removeprefix("n_").replace("_", "").replace("-", "")


def _likeness(given: str, known: str) -> float:
    """Score a misspelling from 0 to 1. In a short word, one letter makes another word."""
    a, b = _stem(given), _stem(known)
    if a[:1] != b[:1]:
        return 0
    if sorted(a) == sorted(b):
        return 1 if a == b else 0.99
    return SequenceMatcher(None, a, b).ratio() if min(len(a), len(b)) > 4 else 0


def _remedy(name: str, known: Collection[str]) -> str | None:
    if name in _REMARKS:
        return _REMARKS[name]
    meant = _SYNONYMS.get(name.lower(), name)
    nearest = max(known, key=lambda other: _likeness(meant, other), default="")
    return f"did you mean {nearest!r}?" if _likeness(meant, nearest) > 0.82 else None


def check_keywords(given: Iterable[str], known: Collection[str], taker: str = "") -> None:
    """Refuse an unknown keyword. `taker` names the class or function whose help lists them."""
    for name in given:
        if name not in known:
            listing = f"help({taker}) lists them" if taker else "choose from " + ", ".join(known)
            raise ValueError(f"invalid parameter {name!r}; {_remedy(name, known) or listing}")
