"""A whole run: constrain the baskets, search them, and count what the rules will need."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fim_spark.core.apriori import apriori
from fim_spark.core.baskets import Baskets, PassLog
from fim_spark.core.constraints import Constraints
from fim_spark.core.goal import Goal
from fim_spark.core.itemsets import Counted, Itemsets
from fim_spark.core.listing import Listing
from fim_spark.core.patterns import Patterns
from fim_spark.core.rules import RuleQuery
from fim_spark.core.selection import Wanted, select
from fim_spark.core.store import Piggyback, Store
from fim_spark.core.strata import Strata, count_customers, count_strata, items_by_band, strata_of_items
from fim_spark.core.supports import Supports, count_all_subsets, count_needed_subsets
from fim_spark.core.tally import Tally
from fim_spark.core.tree import Tree
from fim_spark.settings.mining import RuleSettings

Heuristic = Callable[[Baskets, Goal], Counted]

MAX_RECOUNTED_ITEMS = 20_000_000  # in the subsets of a constrained answer, before mining them is quicker
CHEAP_STRATA = 10  # matches of an itemset and a basket, for each item in the baskets
FREE_MATCHES = 50_000_000


@dataclass(frozen=True)
class Request:
    goal: Goal
    rules: RuleSettings = field(default_factory=RuleSettings)
    constraints: Constraints = field(default_factory=Constraints)  # of codes
    heuristic: Heuristic | None = None  # searches in Apriori's place
    may_hand_off: bool = True
    customers: bool = False
    strata_if_cheap: bool = False  # count every itemset's strata even if no rule setting needs them


def mine(store: Store, request: Request, log: PassLog) -> tuple[Patterns, np.ndarray]:
    """The patterns, and the code of each of their ranks."""
    goal, named = request.goal, request.constraints.named
    baskets = Baskets.of(store, goal.min_count, log, named)
    # Every shortlist needs the items' counts by basket size, and they are too cheap for a pass of their own.
    rider = Piggyback(store, partial(items_by_band, baskets.scope()), operator.add)
    listing, tree, codes = _search(baskets if goal.top_k else replace(baskets, store=rider), request)
    min_count = goal.min_count
    if goal.top_k and listing.chosen.any():
        min_count = int(listing.tree.count[listing.chosen].min())
        baskets = Baskets.of(store, min_count, log, named)
        rider = Piggyback(store, partial(items_by_band, baskets.scope()), operator.add)
        tree = tree and tree.keeping(tree.count >= min_count)
    rank_of_code = baskets.scope().rank_of_code
    ranks, constraints = rank_of_code[codes], request.constraints.relabelled(rank_of_code)
    ranked = listing.tree.relabelled(ranks)
    if tree is None:
        listing = replace(listing, tree=ranked)
        if listing.is_filtered:
            listing = replace(listing, gates=constraints.gates, barred=constraints.barred(len(baskets.codes)))
        supports = _count_subsets(baskets, listing, request, constraints)
    else:
        supports = Supports(ranked if tree is listing.tree else tree.relabelled(ranks), complete=True)
        listing = replace(listing, tree=ranked)
    strata = _strata(baskets, supports.tree, request, rider)
    customers = count_customers(baskets, supports.tree) if request.customers else None
    patterns = Patterns(baskets.total, min_count, baskets.counts, listing, supports, strata, customers)
    return patterns, baskets.codes


def _search(baskets: Baskets, request: Request) -> tuple[Listing, Tree | None, np.ndarray]:
    """The wanted itemsets, a tree of their subsets' counts if one came free, and the codes of their items."""
    wanted, constraints = Wanted(request.goal), request.constraints
    if constraints.named:
        ranked = constraints.relabelled(baskets.scope().rank_of_code)
        allowed, barred = np.ones(len(baskets.codes), bool), ranked.barred(len(baskets.codes))
        # Closed and maximal itemsets are judged against every item.
        if barred is not None and request.goal.kind in ("all", "longest"):
            allowed[barred] = False
        baskets = baskets.gated(ranked.gates, allowed, request.goal.min_count)
        ranked = constraints.relabelled(baskets.scope().rank_of_code)
        wanted = Wanted(request.goal, ranked.gates, ranked.barred(len(baskets.codes)))
    if request.heuristic:
        found = _with_items_of_every_basket(baskets, wanted, request.heuristic)
        return wanted.cut(wanted.narrow(Listing.of(found)), baskets.codes), None, baskets.codes
    listing, tree = select(baskets, wanted, request.may_hand_off)
    return listing, None if constraints.named else tree, baskets.codes


def _with_items_of_every_basket(baskets: Baskets, wanted: Wanted, heuristic: Heuristic) -> Counted:
    """Run the heuristic without the required items, which every gated basket holds, and then add them."""
    required = np.unique([gate[0] for gate in wanted.gates if len(gate) == 1]).astype(np.int64)
    goal = wanted.goal
    if len(baskets.codes) == 0 or (required < 0).any() or len(required) > goal.max_length:
        return Counted.concat([])
    if len(required) == 0 or goal.kind in ("closed", "maximal"):
        return heuristic(baskets, goal)
    others = np.setdiff1d(np.arange(len(baskets.codes)), required)
    parts = [Counted(Itemsets.of([[]]), np.array([baskets.total]))]
    if len(others) and len(required) < goal.max_length:
        shortest, longest = max(1, goal.min_length - len(required)), goal.max_length - len(required)
        rest = replace(baskets, codes=baskets.codes[others], counts=baskets.counts[others])
        found = heuristic(rest, replace(goal, min_length=shortest, max_length=longest))
        parts.append(Counted(found.itemsets.relabelled(others), found.counts))
    found = Counted.concat(parts)
    return Counted(found.itemsets.union(Itemsets.of_matrix(np.tile(required, (len(found), 1)))), found.counts)


def _count_subsets(
    baskets: Baskets, listing: Listing, request: Request, constraints: Constraints
) -> Supports:
    """Measures refer to all baskets, so a constrained or heuristic search leaves subsets to count."""
    if not request.heuristic and (listing.sizes() * listing.lengths() ** 2).sum() > MAX_RECOUNTED_ITEMS:
        used = np.bincount(listing.tree.item[1:], minlength=len(baskets.codes)) > 0
        floor = int(listing.tree.count[listing.chosen].min())
        goal = Goal(floor, "closed", max_length=listing.max_length, max_itemsets=request.goal.max_itemsets)
        only_used = replace(baskets, counts=baskets.counts * used)
        return Supports(apriori(only_used, goal, request.may_hand_off), complete=True)

    def rehearse(supports: Supports) -> None:
        rules = request.rules
        if rules.max_consequent > 1 or rules.compares_with_general_rules:
            nothing = Strata(Tally(*np.empty((2, 0), np.int64)), complete=False)
            patterns = Patterns(baskets.total, 1, baskets.counts, listing, supports, nothing)
            counts_only = replace(rules, min_adjusted_lift=0, min_customers=0)
            for _ in RuleQuery(patterns, counts_only, constraints).batches():
                pass

    itemsets = listing.counted().itemsets
    return count_all_subsets(baskets, itemsets) or count_needed_subsets(baskets, itemsets, rehearse)


def _strata(baskets: Baskets, tree: Tree, request: Request, rider: Piggyback[Any]) -> Strata:
    matches = tree.count[~tree.perfect].sum(dtype=float)
    cheap = matches <= CHEAP_STRATA * baskets.counts.sum() + FREE_MATCHES and len(tree) < 2_000_000
    if request.rules.needs_adjusted_lift or baskets.store.strata or (request.strata_if_cheap and cheap):
        return count_strata(baskets, tree)
    if rider.result is None:
        with baskets.log.timing("items by basket size") as record:
            rider.result = baskets.store.reduce(record["name"], rider.task, rider.combine)
    return strata_of_items(tree, rider.result)
