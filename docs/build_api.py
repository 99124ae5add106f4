"""Writes api.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jaxraman as jr

PAGE = Path(__file__).with_name("api.md")


def _public(module: ModuleType) -> Iterator[tuple[str, Any]]:
    own = [
        name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
    ]
    for name in sorted(getattr(module, "__all__", own)):
        value = getattr(module, name)
        if not name.startswith("_") and callable(value) and value.__module__.startswith("jaxraman"):
            yield name, value


def _signature(name: str, value: Any) -> str:
    if inspect.isclass(value) and issubclass(value, BaseException):
        return f"class {name}({value.__bases__[0].__name__})"
    given = inspect.signature(value).parameters.values()
    hidden = ("self", "parent", "name") if hasattr(value, "apply") else ("self",)  # Flax adds the last two
    plain = [each.replace(annotation=each.empty) for each in given if each.name not in hidden]
    text = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(plain)}")
    return textwrap.fill(text, 100, subsequent_indent="    ")


def _markdown(docstring: str) -> str:
    paragraphs = []
    for text in docstring.replace("``", "`").split("\n\n"):
        title, _, body = text.partition("\n")
        if title in ("Args:", "Attributes:", "Returns:", "Raises:"):
            items = [" ".join(item.split()) for item in re.split(r"\n(?=\w+: )", textwrap.dedent(body))]
            text = "\n".join([title, "", *("- " + re.sub(r"^(\w+):", r"`\1`:", item) for item in items)])
        elif text.startswith(">>>"):
            text = f"```pycon\n{text}\n```"
        paragraphs.append(text)
    return "\n\n".join(paragraphs)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}\n\n```text\n{_signature(name, value)}\n```\n\n{_markdown(inspect.getdoc(value) or '')}"
    methods = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
    lines = [
        f"- `{' '.join(_signature(method, function).split())}`: {inspect.getdoc(function).splitlines()[0]}"
        for method, function in methods
        if not method.startswith("_")
        and (getattr(function, "__module__", None) or "").startswith("jaxraman")
        and function.__doc__
    ]
    if lines:
        yield "Methods:\n\n" + "\n".join(lines).replace("``", "`")


def build() -> str:
    """The whole page."""
    parts, seen = ["# API reference\n\nBuilt from the docstrings by `python docs/build_api.py`."], set()
    packages = [value for name in jr.__all__ if isinstance(value := getattr(jr, name), ModuleType)]
    for module in [jr, *packages]:
        parts.append(f"## {module.__name__}\n\n{_markdown(inspect.getdoc(module) or '')}")
        for name, value in _public(module):
            if value not in seen:
                seen.add(value)
                parts.extend(_entry(name, value))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")
