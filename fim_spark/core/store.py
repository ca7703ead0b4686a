"""Where baskets are kept. Spark implements this interface, and so does a plain list of slabs."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np

from fim_spark.core.itemsets import Itemsets
from fim_spark.core.slabs import Slab

T = TypeVar("T")


class Store(Protocol):
    """Tasks may run in other processes: make them from module-level functions with `functools.partial`."""

    total: int  # baskets
    longest: int  # items in the longest basket
    item_counts: np.ndarray  # int64, by code. Codes follow the order of the items' values.
    strata: int  # values of the stratum column, or 1
    workers: int  # tasks that run at once

    def reduce(self, name: str, task: Callable[[list[Slab]], T], combine: Callable[[T, T], T]) -> T:
        """Run `task` on groups of slabs, at least one, and combine the results in any order.

        Slabs with customers are grouped so that no customer is in two groups, and numbered within a group.
        """

    def spread(self, name: str, task: Callable[[int], T], parts: int) -> list[T]:
        """`task(0)` to `task(parts - 1)`, in parallel and without the baskets."""


class ListStore:
    """Baskets of codes in this process, each slab a group of its own."""

    def __init__(self, slabs: Sequence[Slab], codes: int) -> None:
        self.slabs = slabs
        self.total = sum(map(len, slabs))
        self.longest = max(int(slab.sizes.max(initial=0)) for slab in slabs)
        self.item_counts = np.zeros(codes, np.int64)
        for slab in slabs:
            self.item_counts[slab.codes] += slab.counts
        self.strata = 1 + max(0 if slab.strata is None else int(slab.strata.max(initial=0)) for slab in slabs)
        self.workers = len(slabs)

    @staticmethod
    def of(baskets: Iterable[Iterable[int]], parts: int = 1) -> "ListStore":
        rows = Itemsets.of(baskets)
        codes = int(rows.items.max(initial=-1)) + 1
        pieces = [rows.take(slice(part, None, parts)) for part in range(parts)]
        return ListStore([Slab.of(piece.offsets, piece.items, codes) for piece in pieces], codes)

    def reduce(self, name: str, task: Callable[[list[Slab]], T], combine: Callable[[T, T], T]) -> T:
        return reduce(combine, (task([slab]) for slab in self.slabs))

    def spread(self, name: str, task: Callable[[int], T], parts: int) -> list[T]:
        return [task(part) for part in range(parts)]
