"""``jaxraman demo``."""

from typer import Context

import jaxraman as jr
from jaxraman.cli.options import Report, Seed, Steps, command_line
from jaxraman.cli.outputs import check_outputs
from jaxraman.cli.printing import say
from jaxraman.cli.results import describe, say_scores, say_written


def demo(context: Context, report: Report = None, steps: Steps = None, seed: Seed = 0) -> None:
    """Train and test on simulated spectra, offline."""
    check_outputs([report], [])
    say("The spectra in this demo are simulated: raw Raman spectra of bacteria, with fluorescence, noise,")
    say("spikes and batch effects. The scores say nothing about real samples.")
    from jaxraman.report.demonstration import score_study, simulated_study

    study = simulated_study(seed)
    say()
    say(f"Training on {describe(study.training)}, most of them unlabelled.")
    model = jr.AutoClassifier(steps=steps, random_state=seed).fit(study.training)
    say(model.summary_)
    validation = score_study(model, study)
    say()
    say_scores(validation)
    say()
    if report is not None:
        title = "Demo on simulated bacteria"
        jr.report.fit_report(
            model, study.training, report, validation, title=title, command=command_line(context)
        )
        say_written(report)
    say("Next, on your own files: jaxraman inspect DATA, then jaxraman fit DATA -o model.jaxraman")
