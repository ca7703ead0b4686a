"""The time and memory of applying a million rules to ten million baskets.

python -m benchmarks.applying DATA SCRATCH [--only recommend]
"""

from benchmarks.data import Inputs, parser, wanted
from benchmarks.timing import WATCHED, print_row, session, watched, write
from fim_spark import Apriori

SETTINGS = {"minCount": 7, "minConfidence": 0.1}  # over a million rules on retail


def main():
    options = parser(__doc__)
    options.add_argument("--baskets", type=int, default=10_000_000)
    arguments = options.parse_args()
    inputs, out = Inputs(arguments), arguments.scratch / "applied"
    paths = inputs.path("retail"), inputs.path(f"log{arguments.baskets}")
    spark = session("4g")
    retail, log = (spark.read.parquet(path) for path in paths)
    model = Apriori(**SETTINGS).fit(retail)
    keyed = log.selectExpr("monotonically_increasing_id() basket", "items")
    print(f"{model.associationRules.count():,} rules, {arguments.baskets:,} baskets")
    work = {
        "recommend": lambda: write(model.recommend(keyed), out / "recommended"),
        "evaluate": lambda: write(model.evaluate(log).rules, out / "evaluated"),
        "compare": lambda: write(model.compare(retail.sample(0.9, 1), retail).rules, out / "compared"),
        "report": lambda: model.report(out / "report.html", overwrite=True),
    }
    print_row("Work", *WATCHED)
    for name, run in work.items():
        if wanted(name, arguments):
            print_row(name, *watched(run)[0])


if __name__ == "__main__":
    main()
