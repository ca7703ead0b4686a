import gzip
import unicodedata

import pytest

from fim_spark import InputError, read_baskets

LINES = {"basket_col": "order_id", "item_col": "item", "quantity_col": "qty"}
CLEAN = "order_id,item,qty\n#1,café,1\n#1,whole milk,2\n#2,café,1\n#2,tea,-1\n"

FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("2\n#2", "2\n\n  \n,,\n#2") + '"","",""',
    "spaces": CLEAN.replace(",", " , "),
    "unseen characters": CLEAN.replace("whole milk", "\twhole\xa0milk\0"),
    "decomposed accents": CLEAN.replace("#2,café", unicodedata.normalize("NFD", "#2,café")),
    "header in capitals": CLEAN.replace("order_id,item,qty", "Order ID,ITEM,Qty"),
    "title": 'Sales by item\n"Store 4, March",,\n\n' + CLEAN,
    "all in quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace(";1\n", ";0,5\n").replace(";2", ";1.234,5"),
    "tabs": CLEAN.replace(",", "\t").replace("-1", "1-"),
    "other order": "".join(",".join(row.split(",")[::-1]) + "\n" for row in CLEAN.splitlines()),
    "separator at the end": CLEAN.replace("1\n", "1,\n").replace("2\n", "2,\n"),
    "header repeated": CLEAN.replace("2\n#2", "2\norder_id,item,qty\n#2"),
    "line breaks": CLEAN.replace("\n", ',"a ""b"",\n\n1,c,1"\n').replace(
        'qty,"a ""b"",\n\n1,c,1"', "qty,note"
    ),
}


def test_files_as_people_save_them_give_the_clean_result(write, read, tmp_path):
    for at, (name, text) in enumerate(FORMS.items()):
        write(text.replace("#", name), f"days/{at}.csv")
    write(gzip.compress(CLEAN.replace("#", "gzip").encode()), "days/more [2]/last.csv.gz")
    write("", "days/failed.csv")
    found = read(tmp_path / "days", **LINES)
    expected = {}
    for name in [*FORMS, "gzip"]:
        expected |= {f"{name}1": ["café", "whole milk"], f"{name}2": ["café"]}
    assert found.by_key == expected
    files = len(FORMS) + 1
    assert found.account["dropped"] == {"empty_row": 6, "quantity": files}
    assert (found.account["read"], found.account["kept"]) == (4 * files + 6, 3 * files)
    assert "Sales by item" in found.notes
    assert "failed.csv" in found.notes


def test_quantities_case(spark, write):
    path = write("b,i,q\n1,a,3\n1,b,1\n2,a,2\n3,b,0\n3,c,1\n")
    baskets = read_baskets(spark, path, basket_col="b", item_col="i", quantity_col="q")
    assert sorted(map(tuple, baskets.collect())) == [("1", ["a", "b"]), ("2", ["a"]), ("3", ["c"])]
    assert baskets.columns == ["b", "items"]


def test_every_spelling_of_a_quantity(write, read):
    above = ["1", "12", "0.5", "0,5", ",5", "+2", "1,234", "1 234,5", "1E+00", "007"]
    others = ["0", "0,00", "-1", "−1", "3-", "(3)", "-0,5", "0E+01", ""]
    rows = "".join(f"1;q{quantity};{quantity}\n" for quantity in above + others)
    assert read(write("order_id;item;qty\n" + rows), **LINES).baskets == [sorted(f"q{one}" for one in above)]


def test_items_stay_as_written_and_twins_are_named(write, read):
    path = write(
        'b,i\n1,007\n1,7\n1,NA\n1,null\n1,Milk\n1,milk\n1,"a, ""b""\nc"\n1,5" nail\n1,it’s\n1,it\'s\n'
    )
    found = read(path, basket_col="b", item_col="i")
    assert found.baskets == [
        ["007", '5" nail', "7", "Milk", "NA", 'a, "b"\nc', "it's", "it’s", "milk", "null"]
    ]
    assert "'Milk' and 'milk'. To merge them, give ignore_case (--ignore-case)" in found.notes
    assert "it’s" in found.notes


def test_every_line_is_accounted_for(write, read):
    rows = [
        "A,1,Tea,1,0.5,ann", "A,1,milk,1,1,ann", "A,1,tea,1,1,ann", "B,1,TEA,1,1,bo", "B,1,bag,1,1,bo",
        "A,2,tea,1,0,ann", "A,,tea,1,1,ann", "A,3,tea,-1,1,ann", "A,3,,1,1,ann", ",,,,,",
        "A,4,a,1,1,cy", "A,4,b,1,1,cy", "A,4,c,1,1,cy",
    ]  # fmt: skip
    path = write("store,receipt,item,qty,Unit Price,who\n" + "\n".join(rows))
    options = {"basket_col": ["store", "receipt"], "item_col": "item", "quantity_col": "qty"}
    options |= {"where": "`unit price` > 0 and store <> 'Z'", "exclude_item": ["BAG", "box"]}
    found = read(
        path, **options, ignore_case=True, max_basket_size=2, customer_col="who", stratify_col="store"
    )
    assert sorted((sorted(row["items"]), row.customer, row.stratum) for row in found.rows) == [
        (["milk", "tea"], "ann", "A"),
        (["tea"], "bo", "B"),
    ]
    ones = ("empty_row", "where", "no_basket", "quantity", "no_item", "excluded_item")
    assert found.account["dropped"] == dict.fromkeys(ones, 1) | {"max_basket_size": 3}
    assert (found.account["read"], found.account["kept"]) == (13, 4)
    assert "No item matches exclude_item (--exclude-item) 'box'." in found.notes


def test_labels_are_the_commonest_names(write, read):
    path = write("b,sku,name\n1,7,tea\n2,7,Tea?\n3,7,tea\n3,8,\n3,9,b\n4,9,a\n4,P,POSTAGE\n")
    source = read(path, basket_col="b", item_col="sku", label_col="name", exclude_item="POSTAGE").source
    assert source.labels() == {"7": "tea", "9": "a"}
    assert source.groups() == {}


def test_a_product_table_gives_items_filters_and_groups(spark, write, read, tmp_path):
    lines = "(1, 7), (1, 8), (2, 7), (2, 99), (2, 9), (3, 10)"
    spark.sql(f"select * from values {lines} as t(b, sku)").write.parquet(str(tmp_path / "lines"))
    products = write(
        "SKU;aisle;kind\n7;dairy;milk\n8;bakery;\n9;fuel;diesel\n010;dairy;eggs\n", "products.csv"
    )
    options = {"basket_col": "b", "products": products, "product_key": "sku", "across": "aisle"}
    found = read(tmp_path / "lines", item_col=["aisle", "kind"], where="not aisle <=> 'fuel'", **options)
    assert found.by_key == {1: ["bakery / (blank)", "dairy / milk"], 2: ["dairy / milk"]}
    assert (found.account["dropped"], found.account["unmatched"]) == ({"where": 1, "no_product": 2}, 2)
    assert found.source.groups() == {"bakery / (blank)": "bakery", "dairy / milk": "dairy"}


def test_repeated_product_keys_are_refused(write, read):
    products = write("sku,aisle\n7,dairy\n7,bakery\n", "products.csv")
    with pytest.raises(InputError, match=r"products.csv has more than one row.*'7'"):
        read(write("b,sku\n1,7\n"), basket_col="b", item_col="aisle", products=products, product_key="sku")


def test_folder_names_are_columns(write, read, tmp_path):
    for store in ("North 1", "a+b", "South"):
        write("receipt,item\n1,tea\n", f"sales/store={store}/part.csv")
    found = read(
        tmp_path / "sales", basket_col=["store", "receipt"], item_col="item", where="store != 'South'"
    )
    assert set(map(tuple, found.by_key)) == {("North 1", "1"), ("a+b", "1")}


def test_a_large_file_is_split_unless_its_rows_span_lines(spark, write, read):
    rows = "".join(f'{at},"a,{at % 3}",x\n' for at in range(300))
    spark.conf.set("spark.sql.files.maxPartitionBytes", "1000")
    try:
        whole = read(write("b,i,note\n" + rows), basket_col="b", item_col="i")
        assert whole.source.frame.rdd.getNumPartitions() > 2
        late_breaks = rows[:2000] + rows[2000:].replace(",x", ',"x\n9,y,z"')
        assert (
            read(write("b,i,note\n" + late_breaks, "2.csv"), basket_col="b", item_col="i").by_key
            == whole.by_key
        )
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert len(whole.by_key) == 300
