"""Applying a rule to a run."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from workbench.corpus import Step
from workbench.detectors.custom import step_frames
from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.policy.comparing import failure_of, values_at
from workbench.detectors.policy.matching import facts_of, in_words, matches, matching, values_of
from workbench.detectors.policy.model import Earlier, Match, Other, Rule, RuleCondition, Source, named, regex
from workbench.errors import WorkbenchError
from workbench.phrasing import counted, listed
from workbench.trace.english import agrees
from workbench.trace.lineage import first_mentions
from workbench.trace.quoting import quoted
from workbench.trace.trace import Trace


class Violation(NamedTuple):
    """A step that breaks a rule, and how."""

    step: int
    sentence: str
    evidence: tuple[int, ...] = ()
    quote: str | None = None


def violations(rule: Rule, trace: Trace) -> Iterator[Observation]:
    triggers = matching(rule.when, trace)
    if triggers or (rule.at_least and trace.steps):
        for violation in _RuleCheck(rule, trace, triggers).violations(rule):
            yield finding_of(rule, trace, violation)


def check_name(rule: Rule) -> str:
    return f"rule:{rule.name}"


def finding_of(rule: Rule, trace: Trace, violation: Violation) -> Observation:
    title = rule.name.replace("-", " ").replace("_", " ")
    check = ObservationType(check_name(rule), Family.RULES, f"Rule broken: {title}", rule.severity)
    return check.at(
        violation.step,
        f"{violation.sentence} The rule: {rule.description.strip()}"
        if rule.description
        else violation.sentence,
        evidence=violation.evidence,
        subject=trace.actions[violation.step].name,
        quote=violation.quote,
    )


class _RuleCheck(NamedTuple):
    """A rule, a run, and the steps of that run that trigger it."""

    rule: Rule
    trace: Trace
    triggers: list[Step]

    def violations(self, condition: RuleCondition) -> Iterator[Violation]:
        return _CHECKS[condition.kind](self, getattr(condition, condition.kind))

    def name(self, step: Step) -> str:
        return self.trace.actions[step.step].name or f"This {'message' if step.kind == 'user' else step.kind}"

    def values(self, step: Step, argument: str) -> list[str]:
        return values_of(self.trace.call_at.get(step.step), argument)

    def key(self, step: Step, arguments: tuple[str, ...] | None) -> Hashable:
        return tuple(tuple(self.values(step, argument)) for argument in arguments or ())

    def others(self, other: Other) -> dict[Hashable, list[int]]:
        """The steps that ``other`` picks, by the values that must be the same."""
        steps: dict[Hashable, list[int]] = {}
        for step in matching(other, self.trace):
            steps.setdefault(self.key(step, other.same), []).append(step.step)
        return steps

    def latest(self, other: Other) -> Iterator[tuple[Step, int | None]]:
        others = self.others(other)
        for step in self.triggers:
            candidates = others.get(self.key(step, other.same), [])
            position = bisect_left(candidates, step.step)
            yield step, candidates[position - 1] if position else None


def _wanted(other: Other) -> str:
    return in_words(other) + (f" for the same {listed(other.same)}" if other.same else "")


def _never(case: _RuleCheck, _: bool) -> Iterator[Violation]:
    for step in case.triggers:
        yield Violation(step.step, f"No {in_words(case.rule.when)} is allowed.")


def _must(case: _RuleCheck, match: Match) -> Iterator[Violation]:
    for step in case.triggers:
        if not matches(match, case.trace, step):
            given = [
                f"{name} is {listed(map(quoted, case.values(step, name))) or 'missing'}"
                for name in match.args or {}
            ]
            given += filter(
                None, (failure_of(each, facts_of(case.trace, step)) for each in match.compare or ())
            )
            yield Violation(
                step.step,
                f"Only a {in_words(match)} is allowed here{f', and {listed(given)}' if given else ''}.",
            )


def _preceded_by(case: _RuleCheck, earlier: Earlier) -> Iterator[Violation]:
    for step, source in case.latest(earlier):
        if source is None:
            yield Violation(step.step, f"{case.name(step)} came with no {_wanted(earlier)} before it.")
        elif unmet := next(_unmet(case.trace, earlier, step, source), None):
            yield Violation(step.step, f"{case.name(step)} needs {unmet}.", (source,))


def _unmet(trace: Trace, earlier: Earlier, step: Step, source: int) -> Iterator[str]:
    facts = facts_of(trace, step, trace.steps[source])
    for field, pattern in (earlier.shows or {}).items():
        shown = values_at(facts.result, field)
        if not any(regex(pattern).fullmatch(value.encode(errors="replace")) for value in shown):
            what = f"{field} {listed(map(quoted, shown))}" if shown else f"no {field}"
            yield f"{field} {quoted(pattern)}, but step {source} showed {what}"
    for comparison in earlier.requires or ():
        if failure := failure_of(comparison, facts):
            yield f"{comparison}, but by step {source} {failure}"


def _any(case: _RuleCheck, alternatives: tuple[tuple[RuleCondition, ...], ...]) -> Iterator[Violation]:
    """The triggers that fail every alternative, each with the first check of it that they fail."""
    failures = [
        {each.step: each for condition in reversed(conditions) for each in case.violations(condition)}
        for conditions in alternatives
    ]
    for step in case.triggers:
        if all(step.step in failed for failed in failures):
            own = [failed[step.step] for failed in failures]
            reasons = dict.fromkeys(_without_subject(each.sentence, case.name(step)) for each in own)
            sentence = f"{case.name(step)} meets none of the alternatives. {' '.join(reasons)}"
            yield Violation(step.step, sentence, tuple(number for each in own for number in each.evidence))


def _without_subject(sentence: str, name: str) -> str:
    return f"It{sentence.removeprefix(name)}" if sentence.startswith(f"{name} ") else sentence


def _followed_by(case: _RuleCheck, later: Other) -> Iterator[Violation]:
    others = case.others(later)
    for step in case.triggers:
        if others.get(case.key(step, later.same), [-1])[-1] <= step.step:
            yield Violation(step.step, f"{case.name(step)} was followed by no {_wanted(later)}.")


def _confirmed(case: _RuleCheck, _: bool) -> Iterator[Violation]:
    """The user's latest words must agree, and answer something that the agent said."""
    turns = [turn for turn in case.trace.user_turns if turn.actor in ("user", None)]
    spoke_at = case.trace.messages[0].step if case.trace.messages else len(case.trace.steps)
    for step in case.triggers:
        position = bisect_left(turns, step.step, key=lambda turn: turn.step)
        turn = turns[position - 1] if position else None
        if turn is None or turn.step < spoke_at:
            yield Violation(step.step, f"{case.name(step)} came before the user was asked anything.")
        elif not agrees(turn.text or ""):
            sentence = (
                f"{case.name(step)} came with no yes from the user, "
                f"whose last words were in step {turn.step}."
            )
            yield Violation(step.step, sentence, (turn.step,))


def _argument_from(case: _RuleCheck, source: Source) -> Iterator[Violation]:
    others = case.others(source)
    asking: dict[Hashable, list[Step]] = {}
    for step in case.triggers:
        asking.setdefault(case.key(step, source.same), []).append(step)
    for key, steps in asking.items():
        sources = [case.trace.steps[number] for number in others.get(key, [])]
        values = {
            step.step: [value for value in case.values(step, source.argument) if value] for step in steps
        }
        texts = [each.result or each.text or "" for each in sources]
        first = first_mentions(texts, {value for each in values.values() for value in each})
        for number, given in values.items():
            if unseen := [
                value for value in given if value not in first or sources[first[value]].step >= number
            ]:
                sentence = (
                    f"{listed(map(quoted, unseen))} in {source.argument} came from no earlier "
                    f"{_wanted(source)}."
                )
                yield Violation(number, sentence, (), unseen[0])


def _different(case: _RuleCheck, arguments: tuple[str, str]) -> Iterator[Violation]:
    for step in case.triggers:
        pairs = zip(*(case.values(step, argument) for argument in arguments), strict=False)
        if same := [first for first, second in pairs if first == second]:
            sentence = f"{case.name(step)} has {quoted(same[0])} in both {listed(arguments)}."
            yield Violation(step.step, sentence, (), same[0])


def _only_actors(case: _RuleCheck, actors: tuple[str, ...]) -> Iterator[Violation]:
    for step in case.triggers:
        if not named(step.actor, actors):
            sentence = (
                f"{case.name(step)} came from {step.actor or 'an unnamed actor'}, "
                f"and only {listed(actors)} may do that."
            )
            yield Violation(step.step, sentence)


def _at_most(case: _RuleCheck, limit: int) -> Iterator[Violation]:
    """One violation for each group, at the first step over the limit."""
    rule = case.rule
    groups: dict[Hashable, dict[Hashable, int]] = {}
    for step in case.triggers:
        counted_as = tuple(case.values(step, rule.distinct)) if rule.distinct else (step.step,)
        if counted_as:
            group = groups.setdefault((case.key(step, rule.per), rule.per_turn and step.turn), {})
            group.setdefault(counted_as, step.step)
    scope = (f" for the same {listed(rule.per)}" if rule.per else "") + (
        " in one turn" if rule.per_turn else ""
    )
    for group in groups.values():
        if len(steps := list(group.values())) > limit:
            what = f"different values of {rule.distinct}" if rule.distinct else "such steps"
            sentence = (
                f"The run has {len(steps)} {what}{scope}, starting with step {steps[0]}, "
                f"and the limit is {limit}."
            )
            yield Violation(steps[limit], sentence, tuple(steps))


def _at_least(case: _RuleCheck, fewest: int) -> Iterator[Violation]:
    if len(case.triggers) < fewest:
        sentence = (
            f"A {in_words(case.rule.when)} is due at least {counted(fewest, 'time')}, "
            f"and the run has {len(case.triggers)}."
        )
        yield Violation(case.trace.last_agent_step, sentence, tuple(step.step for step in case.triggers))


def _function(case: _RuleCheck, check: Callable[..., Any]) -> Iterator[Violation]:
    (frame,) = step_frames([case.trace])
    for step in case.triggers:
        try:
            verdict = check(frame.iloc[step.step], frame.iloc[: step.step])
            broken = isinstance(verdict, str) or (verdict is not None and not verdict)
        except Exception as error:
            raise WorkbenchError(
                f"The check of rule {case.rule.name} raised {type(error).__name__} on run "
                f"{case.trace.run.run_id}, "
                f"step {step.step}: {error}"
            ) from error
        if broken:
            yield Violation(step.step, verdict or f"{case.name(step)} does not pass the rule's check.")


_CHECKS: dict[str, Callable[[_RuleCheck, Any], Iterator[Violation]]] = {
    "never": _never,
    "must": _must,
    "preceded_by": _preceded_by,
    "followed_by": _followed_by,
    "confirmed": _confirmed,
    "argument_from": _argument_from,
    "different": _different,
    "only_actors": _only_actors,
    "any": _any,
    "at_most": _at_most,
    "at_least": _at_least,
    "check": _function,
}
