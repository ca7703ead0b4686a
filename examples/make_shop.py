"""Write the till lines of a synthetic shop: python examples/make_shop.py FILE.csv

Shoppers pick staples at random, and some also shop for an occasion, which mining should find.
"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path

RECEIPTS = 20_000

# Most popular first.
STAPLES = (
    "whole milk, white bread, bananas, eggs, apples, potatoes, cheddar, yoghurt, orange juice, onions, "
    "carrots, chicken breast, butter, tomatoes, crisps, cola, ham, biscuits, cucumber, frozen peas, "
    "toilet roll, rice, chocolate, tea bags, mushrooms, grapes, ice cream, baked beans, sparkling water"
)

# The share of receipts that shop for each occasion, and the chance that such a receipt has each product.
OCCASIONS = (
    (0.07, {"spaghetti": 0.9, "pasta sauce": 0.8, "parmesan": 0.45, "minced beef": 0.4}),
    (0.05, {"tortilla chips": 0.9, "salsa": 0.75, "avocados": 0.4}),
    (0.04, {"burger buns": 0.85, "beef burgers": 0.85, "ketchup": 0.35, "lager": 0.3}),
    (0.04, {"flour": 0.85, "caster sugar": 0.7, "eggs": 0.6, "butter": 0.55}),
    (0.03, {"gin": 0.8, "tonic water": 0.9, "limes": 0.5}),
    (0.03, {"nappies": 0.9, "baby wipes": 0.75}),
    (0.03, {"ground coffee": 0.95, "coffee filters": 0.4}),
    (0.02, {"strawberries": 0.95, "double cream": 0.6}),
)
IMPULSE_CHANCE = 0.01


def baskets(generator: random.Random) -> Iterator[list[str]]:
    staples = STAPLES.split(", ")
    popularity = [1 / (rank + 3) for rank in range(len(staples))]
    for _ in range(RECEIPTS):
        basket = set(generator.choices(staples, popularity, k=1 + int(generator.expovariate(1 / 3))))
        for share, products in OCCASIONS:
            planned = generator.random() < share
            for product, chance in products.items():
                if generator.random() < (chance if planned else IMPULSE_CHANCE):
                    basket.add(product)
        yield sorted(basket)


def write_shop(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["receipt", "product"])
        for receipt, basket in enumerate(baskets(random.Random(1)), start=1):
            writer.writerows((receipt, product) for product in basket)


if __name__ == "__main__":
    write_shop(Path(sys.argv[1] if len(sys.argv) > 1 else "shop.csv"))
