import pytest

from tests.brute_force import baskets_of


@pytest.fixture(scope="session")
def frame_of(spark):
    """A frame of `id` and `items`, from a list of baskets or from text such as 'ab*3, c'."""

    def make(baskets, kind="string"):
        rows = enumerate(baskets_of(baskets) if isinstance(baskets, str) else baskets)
        return spark.createDataFrame(list(rows), f"id int, items array<{kind}>")

    return make
