"""The text of ``--preprocessing``, as steps."""

import ast
from typing import TYPE_CHECKING, Any

import jaxraman as jr
from jaxraman.cli.printing import note
from jaxraman.errors import InputError

if TYPE_CHECKING:
    from jaxraman.preprocessing.step import Step


def chosen_preprocessing(text: str | None, points: int) -> "Step":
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
    try:
        written: Any = ast.parse(f"[{text}]", mode="eval").body
        return jr.preprocessing.Recipe([_step(call) for call in written.elts])
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        reason = f" ({error})" if isinstance(error, InputError | TypeError) else ""
        raise InputError(
            f"--preprocessing takes a recipe ({', '.join(jr.preprocessing.RECIPES)}), none, or steps such as "
            f"'Despike, Crop(400, 1800), ArPLS(lam=1e5), SNV', not {text!r}{reason}."
        ) from error


def _step(node: Any) -> "Step":
    """The step that a name or a call spells. Its arguments are literals: nothing typed is ever run."""
    call: Any = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    steps = [name for name in jr.preprocessing.__all__ if name not in ("RECIPES", "Recipe", "recipe")]
    name = {name.lower(): name for name in steps}.get(call.func.id.lower())
    if name is None:
        raise InputError(f"the steps are {', '.join(steps)}")
    settings = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return getattr(jr.preprocessing, name)(*map(ast.literal_eval, call.args), **settings)
