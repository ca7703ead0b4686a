"""The settings that both miners share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fim_spark.settings.base import Settings, setting, spelled

DEFAULT_SUPPORT = 0.3  # MLlib's
MEASURES = (
    "leverage",
    "conviction",
    "jaccard",
    "cosine",
    "kulczynski",
    "imbalance",
    "zhang",
    "certainty",
    "odds_ratio",
    "phi",
    "chi_squared",
    "p_value",
    "adjusted_lift",
)


@dataclass(frozen=True)
class ScopeSettings(Settings):
    """Which itemsets are wanted. These can also narrow a stored result."""

    min_support: float | None = setting(
        None,
        f"The share of baskets that must hold an itemset. {DEFAULT_SUPPORT} if no other threshold is set.",
        low=0,
        high=1,
        hint=f"It is a share: 0.01 means 1%. For a number of baskets, use {spelled('min_count')}.",
    )
    min_count: int | None = setting(None, "The number of baskets that must hold an itemset.", low=1)
    max_length: int | None = setting(
        None, "The most items in an itemset or a rule. No limit by default.", low=1
    )
    must_contain: tuple[Any, ...] = setting((), "Keep itemsets that hold all of these items.", metavar="ITEM")

    def conflicts(self) -> Iterator[str]:
        if self.min_support is not None and self.min_count is not None:
            yield f"Set {spelled('min_support')} or {spelled('min_count')}, not both."


@dataclass(frozen=True)
class SearchSettings(ScopeSettings):
    min_length: int = setting(
        1, "List only itemsets with at least this many items. Rules do not change.", low=1
    )
    itemsets: str = setting("all", "Which itemsets to keep.", choices=("all", "closed", "maximal", "longest"))
    top_k: int | None = setting(
        None, "Keep the K most frequent itemsets within the lengths.", low=1, high=10_000_000, metavar="K"
    )
    max_itemsets: int = setting(100_000_000, "Stop with an error if there are more itemsets.", low=1)
    hand_off: bool = setting(True, "Let Apriori finish small data with a large answer in one job.")

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        if self.max_length is not None and self.min_length > self.max_length:
            yield f"{spelled('min_length')} is above {spelled('max_length')}, so nothing could be listed."
        if self.top_k and self.itemsets in ("maximal", "longest"):
            yield (
                f"{spelled('top_k')} cannot be combined with {self.itemsets} itemsets: which ones those are "
                "depends on the threshold that top-k looks for. "
                f"Use closed ones, or set {spelled('min_support')}."
            )
        if self.top_k and self.top_k > self.max_itemsets:
            yield f"{spelled('top_k')} is above {spelled('max_itemsets')}. Raise that limit."


@dataclass(frozen=True)
class RuleSettings(Settings):
    min_confidence: float = setting(
        0.8, "The least confidence of a rule.", low=0, high=1, hint="It is a share: 0.6 means 60%."
    )
    min_lift: float = setting(0.0, "The least lift of a rule.", low=0)
    max_consequent: int = setting(1, "The most items on a rule's right side.", low=1)
    consequent: tuple[Any, ...] = setting((), "A rule's right side holds only these items.", metavar="ITEM")
    antecedent_from: tuple[Any, ...] = setting(
        (), "A rule's left side holds only these items.", metavar="ITEM"
    )
    antecedent_contains: tuple[Any, ...] = setting(
        (), "A rule's left side holds all of these items.", metavar="ITEM"
    )
    measures: tuple[str, ...] = setting((), "More measures, each as a column.", choices=MEASURES)
    max_p_value: float | None = setting(
        None, "Keep rules that are significant at this level after Holm's correction.", low=0, high=1
    )
    drop_redundant: bool = setting(False, "Drop a rule if a more general one is at least as confident.")
    min_improvement: float = setting(
        0.0, "The confidence that a rule must add to every more general one.", low=0, high=1
    )
    min_adjusted_lift: float = setting(0.0, "The least lift within strata of basket size.", low=0)
    min_customers: int = setting(0, "The fewest distinct customers behind a rule.", low=0)
    across: str | None = setting(None, "Keep rules whose sides differ in this product column.", metavar="COL")
    max_rules: int = setting(100_000_000, "Stop with an error if there are more rules.", low=1)

    @property
    def needs_adjusted_lift(self) -> bool:
        return self.min_adjusted_lift > 0 or "adjusted_lift" in self.measures

    @property
    def compares_with_general_rules(self) -> bool:
        return self.drop_redundant or self.min_improvement > 0

    def conflicts(self) -> Iterator[str]:
        if self.antecedent_from and not set(map(str, self.antecedent_contains)) <= set(
            map(str, self.antecedent_from)
        ):
            yield f"Each item of {spelled('antecedent_contains')} must be in {spelled('antecedent_from')}."
