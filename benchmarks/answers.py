"""Read each public set as a user would, and check every column of expected_counts.csv."""

import csv

from benchmarks import data
from benchmarks.timing import print_row, session
from fim_spark import Apriori, read_baskets
from fim_spark.settings.mining import SearchSettings

LAYOUTS = {
    "groceries.csv": {"layout": "baskets"},
    "groceries_padded.csv": {"layout": "baskets"},
    "online_retail_by_day": {"basket_col": "InvoiceNo", "item_col": "StockCode", "quantity_col": "Quantity"},
}


def found(baskets, row):
    def fit(kind):
        return Apriori(minSupport=float(row["min_support"]), minConfidence=0.5, itemsets=kind).fit(baskets)

    longest = fit("longest")
    answer = {name: longest.run[name] for name in ("baskets", "min_count")}
    answer["longest"] = len(longest.freqItemsets.first().items)
    answer |= {kind: fit(kind).freqItemsets.count() for kind in ("closed", "maximal")}
    if int(row["frequent"]) <= SearchSettings.max_itemsets:
        model = fit("all")
        answer |= model.freqItemsets.selectExpr("count(1) frequent", "sum(freq) sum_of_freq").first().asDict()
        if row["rules_at_confidence_0.5"]:
            answer["rules_at_confidence_0.5"] = model.associationRules.count()
    return answer


def main():
    arguments, spark = data.parser(__doc__).parse_args(), session()
    rows = list(csv.DictReader((arguments.data / "expected_counts.csv").read_text().splitlines()))
    rows += [row | {"data": "groceries_padded.csv"} for row in rows if row["data"] == "groceries.csv"]
    for name in dict.fromkeys(row["data"] for row in rows if data.wanted(row["data"], arguments)):
        baskets = read_baskets(spark, arguments.data / name, **LAYOUTS.get(name, {})).select("items").cache()
        for row in (row for row in rows if row["data"] == name):
            answer = found(baskets, row)
            assert answer == {column: int(row[column]) for column in answer}, (row, answer)
            print_row(name, row["min_support"], f"{len(answer)} columns match")
        baskets.unpersist()


if __name__ == "__main__":
    main()
