"""Every feature of every turn. A module adds one family of them."""

from collections.abc import Sequence

from workbench.detectors.observation import Observation, Observed
from workbench.localizer import turns
from workbench.localizer.features import calls, contributions, findings, statements
from workbench.localizer.turns import Feature, Turns

FEATURES = {
    **turns.FEATURES,
    **calls.FEATURES,
    **statements.FEATURES,
    **contributions.FEATURES,
    **findings.FEATURES,
    "suggested": Feature(3.0, "It is among the suspects that were passed in."),
}


def describe(observed: Observed, causes: Sequence[Observation], suggested: Sequence[int] = ()) -> Turns:
    """The turns of a run, with their features. ``suggested`` is another method's ranking of its steps."""
    run = Turns(observed.trace)
    calls.add_features(run)
    statements.add_features(run, observed.findings)
    contributions.add_features(run)
    findings.add_features(run, observed.findings, causes)
    for rank, step in enumerate(suggested, 1):
        run.at(step).mark("suggested", 1 / rank)
    return run
