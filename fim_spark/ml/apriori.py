"""The exact miner."""

from fim_spark.ml.miner import Miner


class Apriori(Miner):
    """Frequent itemsets and association rules, exactly. It stands in for `pyspark.ml.fpm.FPGrowth`.

    `explainParams()` describes the parameters.

    >>> model = Apriori(minSupport=0.001, minConfidence=0.5).fit(baskets)
    >>> model.associationRules.show()
    """

    algorithm = "apriori"
