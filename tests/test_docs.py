"""Runs the `bash` and `python` blocks of the manual. A `text` block after one holds lines of its output."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from examples.make_shop import write_shop
from fim_spark.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def absolute(text, folder):
    """Java's working folder cannot change, so the examples' paths must."""
    return re.sub(r"(?<![\w/])out/", f"{folder}/out/", text)


@pytest.fixture(scope="module")
def example(spark, tmp_path_factory):
    """What scripts/example.sh leaves."""
    folder = tmp_path_factory.mktemp("example")
    write_shop(folder / "out/shop")
    (folder / "shop.toml").write_text(absolute((ROOT / "conf/shop.toml").read_text(), folder))
    assert run(["mine", "--config", str(folder / "shop.toml")]) == 0
    return folder / "out"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_and_print_what_the_page_says(page, example, tmp_path, capsys):
    shutil.copytree(example, tmp_path / "out")
    names = {}
    for language, code, expected in BLOCK.findall(page.read_text()):
        code = absolute(code, tmp_path)
        if language == "python":
            exec(code, names)
        else:
            for program, *arguments in map(shlex.split, code.replace("\\\n", "").splitlines()):
                assert (program, run(arguments)) == ("fim-spark", 0), capsys.readouterr().err
        printed = [line.split() for line in capsys.readouterr().out.splitlines()]
        for line in expected.splitlines():
            assert line in ("", "...") or line.split() in printed, (line, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
