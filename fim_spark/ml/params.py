"""`pyspark.ml` parameters, with their getters and setters, derived from the settings."""

from collections.abc import Callable
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params

from fim_spark.settings.base import Setting, camel_case, describe
from fim_spark.settings.mining import DEFAULT_SUPPORT

C = TypeVar("C", bound=type)


class SettingsParams(Params):
    _settings: tuple[Setting, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        defaults = {one.name: one.default for one in self._settings} | {"min_support": DEFAULT_SUPPORT}
        self._setDefault(**{camel_case(name): value for name, value in defaults.items()})

    def _chosen(self) -> dict[str, Any]:
        """The values that were set, under the settings' own names."""
        names = {one.name: camel_case(one.name) for one in self._settings}
        return {name: self.getOrDefault(param) for name, param in names.items() if self.isSet(param)}


def with_params(*groups: type, settable: bool = True) -> Callable[[C], C]:
    """Give a `SettingsParams` class a parameter, a getter and perhaps a setter for each setting."""

    def decorate(cls: Any) -> Any:
        for one in (one for group in groups for one in describe(group)):
            name = camel_case(one.name)
            setattr(cls, name, Param(Params._dummy(), name, one.help, _plain))
            for verb, method in [("get", _getter(name)), *([("set", _setter(name))] * settable)]:
                method.__name__, method.__doc__ = verb + name[0].upper() + name[1:], one.help
                setattr(cls, method.__name__, method)
            cls._settings = (*cls._settings, one)
        return cls

    return decorate


def _plain(value: Any) -> Any:
    """As JSON can hold it, for a saved Pipeline. Values are checked on use, so that faults show together."""
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(one) for one in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _getter(name: str) -> Callable[..., Any]:
    return lambda self: self.getOrDefault(name)


def _setter(name: str) -> Callable[..., Any]:
    return lambda self, value: self._set(**{name: value})
