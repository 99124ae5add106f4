"""The text of ``--preprocessing``, as steps; and ``--drop-suspects``."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import jaxraman as jr
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import counted, note, say, say_table
from jaxraman.cli.results import describe
from jaxraman.errors import InputError

if TYPE_CHECKING:
    from jaxraman.cli.reading import Reading
    from jaxraman.preprocessing.step import Step
    from jaxraman.spectra import Spectra

DropSuspects = Annotated[
    bool, Option("--drop-suspects", help="Leave out the spectra that inspect calls suspect, and list them.")
]
_FILE_SETTINGS = ("measured", "blank", "reference", "interferents")
# The options that say how the instrument writes any file, and not what DATA's own files hold.
_OF_THE_INSTRUMENT = ("axis", "unit", "laser", "raman_shift", "delimiter", "decimal", "encoding")


def read_for_steps(
    data: list[str], reading: "Reading", text: str | None, drop_suspects: bool, outputs: list[Path | None]
) -> "Spectra":
    """The spectra in `data`, once no output would replace them or a file that the steps in `text` name."""
    check_outputs(outputs, [*reading.inputs(data), *_files_named_in(text)])
    spectra = reading.read(data)
    say(f"Read {describe(spectra)}.")
    return _without_suspects(spectra) if drop_suspects else spectra


def _without_suspects(spectra: "Spectra") -> "Spectra":
    """`spectra` less those that ``inspect`` calls suspect, each of which is named."""
    import numpy as np

    suspects = {kind: rows for kind, rows in jr.io.suspects(spectra).items() if len(rows)}
    if not suspects:
        say("No suspect spectra to drop.")
        return spectra
    kept = np.setdiff1d(np.arange(len(spectra)), np.concatenate(list(suspects.values())))
    if not len(kept):
        raise InputError(
            f"Every spectrum is suspect ({', '.join(suspects)}), so --drop-suspects leaves none."
        )
    say(f"Dropped {len(spectra) - len(kept):,} of {counted(len(spectra))} as suspect:")
    names = [f"spectrum {row + 1}" for row in range(len(spectra))] if spectra.names is None else spectra.names
    for kind, rows in suspects.items():
        say_table([[f"{kind} ({len(rows):,}):", ", ".join(str(names[row]) for row in rows)]])
    return spectra[kept]


def _files_named_in(text: str | None) -> list[Path]:
    """The files that the steps read: standards, blanks and so on."""
    names: list[str] = []
    if text is not None and "(" in text:
        _written_steps(text, names.append)
    return list(jr.io.source_files(names)) if names else []


def chosen_preprocessing(text: str | None, points: int, reading: "Reading") -> "Step":
    """A recipe by name, "none", or steps such as "Crop(400, 1800), SNV"; None is for raw spectra."""
    from jaxraman.auto.candidates import usual_recipe

    if text is None:
        usual = usual_recipe(points)
        if not usual.get_params()["steps"]:
            note(f"Spectra of {points} points have no baseline to find, so they were not preprocessed.")
        return usual
    if (name := text.strip().lower()) in jr.preprocessing.RECIPES:
        return jr.preprocessing.recipe(name)
    if name == "none":
        return jr.preprocessing.Recipe()
    options = {name: value for name, value in asdict(reading).items() if name in _OF_THE_INSTRUMENT}
    steps = []
    for kind, settings in _written_steps(text, lambda file: jr.read(file, **options)):
        steps.append(kind(**settings))
        if isinstance(settings.get("measured"), jr.Spectra):
            say(kind(**settings).fit(settings["measured"][0]).summary_)
    return jr.preprocessing.Recipe(steps)


def _written_steps(text: str, read: Callable[[str], Any]) -> list[tuple[Any, dict[str, Any]]]:
    """Each step's class and settings, with what `read` makes of the files that they name."""
    try:
        written: Any = ast.parse(source := f"[{text}]", mode="eval").body
        steps = [_step(call, source) for call in written.elts]
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        reason = f" ({error})" if isinstance(error, InputError | TypeError) else ""
        raise InputError(
            f"--preprocessing takes a recipe ({', '.join(jr.preprocessing.RECIPES)}), none, or steps such as "
            f"'Despike, Crop(400, 1800), ArPLS(lam=1e5), SNV', with any file's name in quotes, "
            f"not {text!r}{reason}."
        ) from error

    def opened(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: opened(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(opened, value))
        return read(value) if isinstance(value, str) else value

    for _, settings in steps:
        settings.update({name: opened(settings[name]) for name in _FILE_SETTINGS if name in settings})
    return steps


def _step(node: Any, source: str) -> tuple[Any, dict[str, Any]]:
    """The step that a name or a call spells. Its arguments are literals: nothing typed is ever run."""
    call: Any = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    steps = [name for name in jr.preprocessing.__all__ if name not in ("RECIPES", "Recipe", "recipe")]
    name = {name.lower(): name for name in steps}.get(call.func.id.lower())
    if name is None:
        raise InputError(f"the steps are {', '.join(steps)}")
    kind = getattr(jr.preprocessing, name)
    given = inspect.signature(kind).bind(*call.args, **{each.arg: each.value for each in call.keywords})
    settings = {}
    for setting, value in given.arguments.items():
        # A shell may have eaten the quotes round a name.
        is_bare = isinstance(value, ast.Name | ast.Attribute | ast.BinOp)
        is_text = is_bare and setting in (*_FILE_SETTINGS, "standard")
        settings[setting] = ast.get_source_segment(source, value) if is_text else ast.literal_eval(value)
    return kind, settings
