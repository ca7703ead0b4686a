"""The sound search-space reduction: two items share a particle only if they are frequent together."""

import numpy as np

from fim_spark.core.baskets import Baskets
from fim_spark.core.itemsets import Counted, Itemsets, offsets_of, ranges
from fim_spark.core.jit import kernel
from fim_spark.core.pairs import candidate_pairs
from fim_spark.core.swarm import masks
from fim_spark.core.tree import UNKNOWN, Links, Tree, child_with
from fim_spark.errors import LimitError
from fim_spark.settings.base import spelled

MAX_PAIRS = 10_000_000


def frequent_pairs(baskets: Baskets, ranks: np.ndarray, min_count: int) -> Counted:
    parts = []
    for candidates, _ in candidate_pairs(baskets, ranks, min_count):
        pairs = Itemsets.of_matrix(np.column_stack([candidates.high, candidates.low]))
        counts = baskets.count(pairs, "level 2")
        parts.append(Counted(pairs, counts).take(counts >= min_count))
        if sum(map(len, parts)) > MAX_PAIRS:
            raise LimitError(
                f"More than {MAX_PAIRS:,} pairs of items are frequent at a minimum count of {min_count:,}, "
                f"which is too many for the swarm. Raise {spelled('min_support')}, or drop very long "
                "baskets (--max-basket-size)."
            )
    return Counted.concat(parts)


class Partners:
    """For each item, those that it is frequent with."""

    def __init__(self, pairs: Itemsets, ranks: int) -> None:
        rarer, commoner = pairs.items.astype(np.int64).reshape(-1, 2).T
        bits = np.sort(np.append(rarer << 32 | commoner, commoner << 32 | rarer))
        self.lists = masks.masks_of(bits, ranks)
        items = Tree.root(UNKNOWN).grown(np.zeros(ranks, np.int32), np.arange(ranks))
        self._links = items.grown((bits >> 32) + 1, self.lists.items).links

    def compatible(self, chains: Itemsets) -> Itemsets:
        """Without each item that repeats an earlier one, or is no partner of one."""
        return self._sifted(chains, chains.lengths, np.zeros(len(chains), np.int64))

    def most_candidates(self, itemsets: Itemsets) -> np.ndarray:
        """A bound on the length of each one's `candidates`."""
        return self.lists.lengths[itemsets.items[itemsets.offsets[:-1]]]

    def candidates(self, itemsets: Itemsets) -> Itemsets:
        """For each itemset, none empty, the partners of all its items. No other item can extend it."""
        lengths = itemsets.lengths
        of_rarest = self.lists.take(itemsets.items[itemsets.offsets[:-1]])
        sifted = self._sifted(masks.joined(itemsets, of_rarest), lengths, lengths)
        return Itemsets(
            offsets_of(sifted.lengths - lengths),
            sifted.items[ranges(sifted.offsets[:-1] + lengths, sifted.lengths - lengths)],
        )

    def _sifted(self, chains: Itemsets, judges: np.ndarray, exempt: np.ndarray) -> Itemsets:
        kept = np.ones(len(chains.items), bool)
        _sift(self._links, chains.offsets, chains.items, judges, exempt, kept)
        return masks.only(chains, kept)


@kernel
def _sift(
    links: Links,
    offsets: np.ndarray,
    items: np.ndarray,
    judges: np.ndarray,
    exempt: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Past a row's first `exempt` items, keep the partners of all kept items among its first `judges`."""
    for row in range(len(judges)):
        start = offsets[row]
        for at in range(start + exempt[row], offsets[row + 1]):
            for judge in range(start, min(at, start + judges[row])):
                if kept[judge] and child_with(links, np.int64(items[judge] + 1), items[at]) == UNKNOWN:
                    kept[at] = False
                    break
