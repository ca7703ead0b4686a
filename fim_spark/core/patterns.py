"""What a run finds: enough to list its itemsets and derive rules without the baskets."""

from dataclasses import dataclass

import numpy as np

from fim_spark.core.listing import Listing
from fim_spark.core.strata import Strata
from fim_spark.core.supports import Supports


@dataclass(frozen=True)
class Patterns:
    """Items are ranks."""

    total: int
    min_count: int
    item_counts: np.ndarray
    listing: Listing
    supports: Supports
    strata: Strata  # by node of `supports`
    customers: np.ndarray | None = None  # likewise
