import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from examples.make_shop import baskets


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example shop's baskets, in several Parquet files."""
    folder = tmp_path_factory.mktemp("shop")
    table = pa.table({"items": list(baskets(random.Random(1)))})
    for part in range(4):
        pq.write_table(table.slice(part * 5000, 5000), folder / f"{part}.parquet")
    return folder
