"""A run and its settings, in a shopkeeper's words."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

_FILTERS = {
    "min_lift": "have a lift of at least {:g}",
    "min_adjusted_lift": "have a lift of at least {:g} among similar baskets",
    "min_customers": "rest on at least {:,} different customers",
    "max_p_value": "are unlikely to be chance (significant at {:g})",
    "drop_redundant": "say more than a simpler rule does",
    "min_improvement": "add at least {:.1%} of confidence to every simpler rule",
    "across": "link products of a different {}",
    "max_length": "have at most {} products",
    "top_k": "come from the {:,} commonest combinations",
    "must_contain": "include {}",
    "consequent": "lead to {}",
    "antecedent_from": "start only from {}",
    "antecedent_contains": "start from {}",
}
_KEPT = {
    "closed": "A combination is left out if a larger one is in exactly the same baskets.",
    "maximal": "Only the largest common combinations are kept, and not their parts.",
    "longest": "Only the longest common combinations are kept.",
}


def share(value: float) -> str:
    return f"{100 * value:.3g}%"


def run_in_words(
    run: Mapping[str, Any], settings: Mapping[str, Any], name_of: Callable[[Any], str]
) -> list[str]:
    """What it took to be a rule."""
    conditions = [
        f"were seen in at least {run['min_count']:,} baskets "
        f"({share(run['min_count'] / max(1, run['baskets']))} of all)",
        *_conditions(settings, name_of),
    ]
    listed = " and ".join(filter(None, [", ".join(conditions[:-1]), conditions[-1]]))
    sentences = [f"The rules kept are those that {listed}.", _KEPT.get(run["kept"])]
    return [sentence for sentence in sentences if sentence]


def _conditions(settings: Mapping[str, Any], name_of: Callable[[Any], str]) -> Iterator[str]:
    if settings["min_confidence"]:
        yield f"came true at least {share(settings['min_confidence'])} of the time"
    for name, phrase in _FILTERS.items():
        if value := settings.get(name):
            yield phrase.format(", ".join(map(name_of, value)) if isinstance(value, list | tuple) else value)
