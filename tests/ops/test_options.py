import dataclasses
from typing import Any

import click
import pytest

from fim_spark.cli.options import given, output_options, settings_options
from fim_spark.errors import InputError
from fim_spark.settings.base import Settings, setting


@dataclasses.dataclass(frozen=True)
class Example(Settings):
    min_support: float = setting(0.3, "Share.", low=0, high=1)
    min_count: int | None = setting(None, "Count.", low=1)
    min_confidence: float = setting(0.8, "Confidence.")
    must_contain: tuple[Any, ...] = setting((), "Items.")
    measures: tuple[str, ...] = setting((), "Measures.", choices=("phi", "cosine"))
    rules: bool = setting(True, "Rules.")
    ignore_case: bool = setting(False, "Case.")


@click.command()
@click.argument("inputs", nargs=-1)
@settings_options(Example, defaults={"min_confidence": 0.1})
@output_options("Where.")
def command(**values):
    return Example.pick(values), values, given()


@pytest.fixture
def parse(tmp_path):
    def parse(*arguments, config="output = 'out'"):
        (tmp_path / "c.toml").write_text(config, encoding="utf-8-sig")
        return command.main([*arguments, "--config", str(tmp_path / "c.toml")], standalone_mode=False)

    return parse


def test_defaults_are_not_given(parse):
    settings, _, chosen = parse()
    assert settings == Example(min_confidence=0.1)
    assert chosen == {"output"}


def test_flags_follow_the_settings_types(parse):
    flags = (
        "--must-contain 007 --must-contain a,b --measures phi,COSINE --no-rules --ignore-case --min-count 2"
    )
    settings, _, _ = parse(*flags.split())
    assert settings == Example(0.3, 2, 0.1, ("007", "a,b"), ("phi", "cosine"), False, True)


def test_the_config_file_takes_every_flag(parse):
    config = "input = 'a.csv'\noutput = 'o'\noverwrite = true\nno-rules = true\nmust-contain = [7, 'x']"
    settings, values, chosen = parse(config=config)
    assert (values["inputs"], values["output"], values["overwrite"]) == (("a.csv",), "o", True)
    assert (settings.rules, settings.must_contain) == (False, ("7", "x"))
    assert chosen == {"inputs", "output", "overwrite", "rules", "must_contain"}


def test_flags_win(parse):
    config = "input = ['a']\noutput = 'o'\noverwrite = true\nmin-confidence = 0.5"
    settings, values, _ = parse("b", "--no-overwrite", "--min-confidence", "0.6", config=config)
    assert (values["inputs"], values["overwrite"], settings.min_confidence) == (("b",), False, 0.6)


def test_a_threshold_flag_displaces_the_files_other_threshold(parse):
    settings, _, chosen = parse("--min-support", "0.5", config="output = 'o'\nmin-count = 9")
    assert (settings.min_support, settings.min_count, chosen) == (0.5, None, {"output", "min_support"})
    settings, _, chosen = parse("--min-count", "9", config="output = 'o'\nmin-support = 0.5")
    assert (settings.min_support, settings.min_count, chosen) == (0.3, 9, {"output", "min_count"})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("min-suport = 0.1", "Did you mean 'min-support'"),
        ("minSupport = 0.1", "Did you mean 'min-support'"),
        ("min_count = 1\nzzz = 1", "(?s)Did you mean 'min-count'.*unknown key 'zzz'"),
        ("[mine]\nmin-count = 1", "top level"),
        ("overwrite = 'false'", "true or false"),
        ("min-count = [1, 2]", "one value"),
        ("output = out", "not valid TOML"),
    ],
)
def test_a_bad_config_names_the_cause(parse, config, message):
    with pytest.raises(InputError, match=message):
        parse(config=config)


def test_a_fraction_is_not_cut_to_a_count(parse):
    with pytest.raises(click.BadParameter, match=r"2\.5"):
        parse(config="output = 'o'\nmin-count = 2.5")
