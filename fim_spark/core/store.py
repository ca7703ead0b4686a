"""Where baskets are kept. Spark implements this interface, and so does a plain list of slabs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from fim_spark.core.itemsets import Itemsets
from fim_spark.core.slabs import Slab

T = TypeVar("T")
R = TypeVar("R")


class Store(Protocol):
    """Tasks may run in other processes: make them from module-level functions with `functools.partial`."""

    total: int  # baskets
    item_counts: np.ndarray  # int64, by code. Codes follow the order of the items' values.
    strata: int  # values of the stratum column, or 0 if there is none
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
        self.item_counts = np.zeros(codes, np.int64)
        for slab in slabs:
            self.item_counts[slab.codes] += slab.counts
        self.strata = 1 + max(
            -1 if slab.strata is None else int(slab.strata.max(initial=0)) for slab in slabs
        )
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


class Piggyback(Generic[R]):
    """A store whose first pass also runs `task`, and leaves what that gives in `result`."""

    def __init__(self, store: Store, task: Callable[[list[Slab]], R], combine: Callable[[R, R], R]) -> None:
        self.store, self.task, self.combine = store, task, combine
        self.total, self.item_counts = store.total, store.item_counts
        self.strata, self.workers = store.strata, store.workers
        self.result: R | None = None

    def reduce(self, name: str, task: Callable[[list[Slab]], T], combine: Callable[[T, T], T]) -> T:
        if self.result is not None:
            return self.store.reduce(name, task, combine)
        both = partial(_run_both, task, self.task), partial(_combine_both, combine, self.combine)
        found, self.result = self.store.reduce(name, *both)
        return found

    def spread(self, name: str, task: Callable[[int], T], parts: int) -> list[T]:
        return self.store.spread(name, task, parts)


def _run_both(first: Callable[..., Any], second: Callable[..., Any], slabs: list[Slab]) -> tuple[Any, Any]:
    return first(slabs), second(slabs)


def _combine_both(
    first: Callable[..., Any], second: Callable[..., Any], left: Any, right: Any
) -> tuple[Any, Any]:
    return first(left[0], right[0]), second(left[1], right[1])
