"""Time and memory as the input grows or takes an awkward shape, with a 4 GB heap, Parquet to Parquet."""

from functools import partial

from benchmarks import data
from benchmarks.timing import WATCHED, print_row, session, watched, write
from fim_spark import Apriori, LimitError

LEVEL_WISE = {"minSupport": 0.0001, "handOff": False}
# Each row's input and settings. Those that grow come first, since memory is measured as the process's peak.
ROWS = {
    "1M baskets": ("log1000000", LEVEL_WISE),
    "10M baskets": ("log10000000", LEVEL_WISE),
    "100M baskets": ("log100000000", LEVEL_WISE),
    "2M baskets": ("log2000000", LEVEL_WISE),
    "2M baskets in 1,000 files": ("log2000000-tiny", LEVEL_WISE),
    "2M baskets in 1,000 partitions": ("log2000000", LEVEL_WISE | {"numPartitions": 1000}),
    "10M baskets sorted by store": ("log10000000-stores", LEVEL_WISE),
    "2M baskets of a million items": ("log2000000-wide", LEVEL_WISE),
    "T10I4D100K, a level of several broadcasts": ("T10I4D100K", LEVEL_WISE),
    "mushroom at 0.05, with rules": ("mushroom", {"minSupport": 0.05, "minConfidence": 0.99}),
    "connect at 0.2, refused": ("connect", {"minSupport": 0.2}),
    "kosarak at a count of 2, refused": ("kosarak_head100k", {"minCount": 2}),
    "2M baskets at a count of 2, refused": ("log2000000", {"minCount": 2}),
}


def mine(spark, path, out, params):
    try:
        model = Apriori(**params).fit(spark.read.parquet(path))
    except LimitError as refusal:
        return str(refusal)
    write(model.freqItemsets, out / "itemsets")
    outcome = f"{spark.read.parquet(str(out / 'itemsets')).count():,} itemsets"
    if "minConfidence" in params:
        write(model.associationRules, out / "rules")
        outcome += f", {spark.read.parquet(str(out / 'rules')).count():,} rules"
    return f"{outcome}; passes of {', '.join(format(one['seconds'], '.1f') for one in model.run['passes'])} s"


def main():
    arguments = data.parser(__doc__).parse_args()
    inputs, out = data.Inputs(arguments), arguments.scratch / "out"
    rows = {name: row for name, row in ROWS.items() if data.wanted(name, arguments)}
    paths = {name: inputs.path(name) for name in ["log500000", *(name for name, _ in rows.values())]}
    spark = session("4g")
    for _ in range(2):
        mine(spark, paths["log500000"], out, LEVEL_WISE)
    print_row(f"Spark {spark.version}", *WATCHED, "Outcome")
    for title, (name, params) in rows.items():
        cells, outcome = watched(partial(mine, spark, paths[name], out, params))
        print_row(title, *cells, outcome)


if __name__ == "__main__":
    main()
