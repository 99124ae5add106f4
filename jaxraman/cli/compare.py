"""``jaxraman compare``."""

import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

import jaxraman as jr
from jaxraman.cli.options import device_choice
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import note, say, say_table
from jaxraman.cli.reading import Reading, Text
from jaxraman.errors import InputError, TrainingError

_METHODS = "scdc,ramannet,linear,svm,random-forest,pls-da"
_OUTPUTS = ("results.csv", "leaderboard.csv", "report.html")
_SECONDS_BETWEEN_NOTES = 20
Count = int | None


def compare(
    context: Context,
    reading: Reading,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="For the results, leaderboard and report.")
    ],
    data: Annotated[
        list[str] | None,
        Argument(metavar="DATA", help="Each a data set: a file, folder, glob or public name."),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings by these names; options override them.")
    ] = None,
    methods: Annotated[Text, Option(metavar="A,B", help=f"By default, {_METHODS}.")] = None,
    budgets: Annotated[
        Text, Option(metavar="5,10%,all", help="Labels a class to train on; all if not given.")
    ] = None,
    folds: Annotated[Count, Option(min=2, metavar="N", help="At most so many folds; 5 if not given.")] = None,
    seeds: Annotated[
        Count, Option(min=1, metavar="N", help="Repeats, each with its own draw of labels.")
    ] = None,
    grid: Annotated[
        list[str] | None, Option(metavar="METHOD.SETTING=A,B", help="Values to try; may be repeated.")
    ] = None,
    preprocessing: Annotated[Text, Option(metavar="RECIPE", help="Applied first, such as raman.")] = None,
    dimensions: Annotated[Text, Option(metavar="2,5", help="The sizes to try for each embedding.")] = None,
    protocol: Annotated[
        Text, Option(metavar="auto|refit|whole", help="Cluster and embed inside each fold, or all at once.")
    ] = None,
    metric: Annotated[Text, Option(metavar="NAME", help="The score to rank by.")] = None,
    baseline: Annotated[
        Text, Option(metavar="METHOD", help="Take differences from this, not the best.")
    ] = None,
    devices: Annotated[
        Text, Option(metavar="N|all", help="How many of JAX's devices; all if not given.")
    ] = None,
    stack: Annotated[Count, Option(min=1, metavar="N", help="Fits on each device at once.")] = None,
    cluster: Annotated[
        Literal["slurm", "ompi", "gcetpu", "gketpu"] | None,
        Option(help="Share the sweep among the processes of this kind of launch."),
    ] = None,
) -> None:
    """Rank methods on the same splits of labelled spectra. After a kill, the same command continues."""
    import jax

    from jaxraman.cli import sweep_settings
    from jaxraman.evaluation.problems import is_published

    if cluster:
        _join(cluster)
    split = sweep_settings.split_values
    given = {
        "data": data,
        "methods": split(methods),
        "budgets": split(budgets),
        "folds": folds,
        "seeds": seeds,
        "preprocessing": preprocessing,
        "dimensions": split(dimensions),
        "protocol": protocol,
        "metric": metric,
        "baseline": baseline,
        "devices": device_choice(devices),
        "stack": stack,
    }
    settings: dict[str, Any] = {"methods": split(_METHODS)} | sweep_settings.gather(config, given, grid or [])
    ranking = {name: settings.pop(name, None) for name in ("metric", "baseline")}
    inputs = [config] if config else []

    def load(source: str) -> Any:
        if is_published(source):
            return source
        if output.resolve().is_relative_to(Path(source).expanduser().resolve()):
            raise InputError(f"{output} is inside {source}, where its tables would be read as spectra.")
        inputs.extend(reading.inputs([source]))
        return reading.read([source])

    settings["data"] = sweep_settings.map_sources(settings["data"], load)
    output.mkdir(parents=True, exist_ok=True)
    paths = [output / name for name in _OUTPUTS]
    check_outputs(paths, inputs)
    results = jr.compare(**settings, store=output / "scores", progress=_progress_notes())
    if jax.process_index() == 0:
        _publish(results, paths, ranking, shlex.join(["jaxraman", *context.obj]))


def _join(cluster: str) -> None:
    import jax

    try:
        jax.distributed.initialize(cluster_detection_method=cluster)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"The processes could not be joined; is this a {cluster} launch? ({error})"
        ) from error


def _progress_notes() -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if done < total and time.monotonic() - last > _SECONDS_BETWEEN_NOTES:
            note(f"{done:,} of {total:,} fits are done.")
            last = time.monotonic()

    return report


def _publish(results: Any, paths: list[Path], ranking: dict[str, Any], command: str) -> None:
    from jaxraman.report.leaderboard import contests, leaderboard_report

    if (results["error"] != "").all():
        raise TrainingError(f"Every fit failed; the first said: {results['error'].iloc[0]}")
    board = jr.evaluation.leaderboard(results, **ranking)
    jr.io.write_table(results, paths[0])
    jr.io.write_table(board, paths[1])
    leaderboard_report(results, paths[2], **ranking, command=command)
    for contest in contests(board):
        say(contest.title)
        say_table([list(contest.cells[0]), *(list(cells.values()) for cells in contest.cells)])
        say(f"  {contest.caption}")
        say()
    say(f"Wrote {', '.join(_OUTPUTS)} in {paths[0].parent}.")
