"""The arguments of `jaxraman.compare`, from a TOML file and the command line."""

import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxraman.errors import InputError, listed
from jaxraman.evaluation import Holdout, compare
from jaxraman.evaluation.problems import is_published, named_data

_KEYS = [*(name for name in inspect.signature(compare).parameters if name not in ("store", "progress"))]
_KEYS += ["metric", "baseline"]


def gather(config: Path | None, given: dict[str, Any], grid: list[str]) -> dict[str, Any]:
    """The file's settings, overridden by those `given` and by each ``METHOD.SETTING=A,B`` of `grid`."""
    settings = _read(config) if config else {}
    settings |= {name: value for name, value in given.items() if value}
    if "data" not in settings:
        raise InputError("There are no data sets; name some as DATA, or under data in the --config file.")
    for entry in grid:
        target, _, values = entry.partition("=")
        method, _, setting = target.strip().rpartition(".")
        if not (method and setting and values.strip()):
            raise InputError(f"--grid takes METHOD.SETTING=A,B, such as scdc.steps=400,800, not {entry!r}.")
        points = settings.setdefault("grid", {}).setdefault(method, {})
        for part in points if isinstance(points, list) else [points]:
            part[setting] = split_values(values)
    return settings


def split_values(text: str | None) -> list[Any] | None:
    """Values between commas. Each is read as in TOML or, if it is no TOML value, as text."""
    if text is None:
        return None
    try:
        return tomllib.loads(f"values = [{text}]")["values"]
    except tomllib.TOMLDecodeError:
        if "," in text:
            return [value for part in text.split(",") for value in split_values(part) or []]
        return [{"True": True, "False": False, "None": None}.get(text.strip(), text.strip())]


def map_sources(data: Any, function: Callable[[str], Any]) -> dict[str, Any]:
    """The data sets by name, with `function` applied to each path or public name."""

    def mapped(source: Any) -> Any:
        source = vars(source) if isinstance(source, Holdout) else source
        if isinstance(source, dict) and source.keys() == {"train", "test"}:
            return Holdout(mapped(source["train"]), mapped(source["test"]))
        if not isinstance(source, str):
            raise InputError(f"A data set is a path, a public name, or a train and a test, not {source!r}.")
        return function(source)

    if isinstance(data, dict) and data.keys() == {"train", "test"}:
        data = [data]
    return {name: mapped(source) for name, source in named_data(data).items()}


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if strays := [name for name in settings if name not in _KEYS]:
        raise InputError(f"{path} has no use for {listed(strays)}; it takes {', '.join(_KEYS)}.")
    grid = settings.get("grid", {})
    if not (isinstance(grid, dict) and all(isinstance(points, dict | list) for points in grid.values())):
        raise InputError(f"In {path}, grid holds a table for each method, such as [grid.scdc].")

    def beside(source: str) -> str:
        located = path.parent / Path(source).expanduser()
        return source if is_published(source) and not located.exists() else str(located)

    if "data" in settings:
        settings["data"] = map_sources(settings["data"], beside)
    return settings
