"""The Judge: all that a model can be asked, behind one object."""

import json
import numbers
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike, require_choice, require_whole
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import as_frame
from workbench.corpus.tables import table_of
from workbench.detectors.observation import FINDINGS
from workbench.detectors.policy import Rules, without_questions
from workbench.diagnosis.api import detect
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import PathLike, local_path
from workbench.labels import LabelStore, Taxonomy, load_taxonomy
from workbench.labels.events import annotator_name
from workbench.labels.sources import LabelSource
from workbench.labels.store import as_store
from workbench.llm import naming, rubric_questions, rule_questions, rule_trial, rule_writing
from workbench.llm.batch_files import BatchFolder
from workbench.llm.budget import Budget
from workbench.llm.cache import Cache
from workbench.llm.calls import Setup
from workbench.llm.endpoint import Endpoint
from workbench.llm.examples import Examples
from workbench.llm.explaining import Explaining
from workbench.llm.jobs import Job, Runner
from workbench.llm.localizing import VERDICTS, Localizing, focus_steps
from workbench.llm.methods import METHODS
from workbench.llm.rubrics import RubricLike, read_rubric
from workbench.llm.rule_sources import Sources, read_policy
from workbench.llm.teaching import Teaching
from workbench.llm.verdict_labels import store_verdicts
from workbench.meaning.behavior import Behavior
from workbench.patterns import Patterns
from workbench.redaction.redactor import Redactor
from workbench.study.judges import as_suspects

_USUAL_OUTPUT = 4096


class Judge:
    """A language model on an OpenAI-compatible endpoint, which needs the ``llm`` extra, or behind files.

    Its accuracy depends on the model: score it on your labels with :func:`evaluate`.

    Every method that calls the model takes ``dry_run=True``, which sends nothing and returns a row per
    run, task or pattern: ``calls`` still to make, calls already ``cached``, ``input_tokens`` (estimated),
    ``output_tokens`` (at most), ``condensed``, ``error`` and, in a hundred rows, the first ``prompt``.

    Parameters
    ----------
    model : str
        As the endpoint calls it.
    base_url : str, optional
        Such as ``"http://localhost:8080/v1"``. There is no default: give it or ``batch``.
    api_key : str, optional
        ``OPENAI_API_KEY`` stands in for it only at the endpoint that it belongs to: ``OPENAI_BASE_URL``
        if that is set, else OpenAI's.
    batch : folder, optional
        In place of an endpoint: write ``requests.jsonl`` there in OpenAI's batch format, and read replies
        from its other ``.jsonl`` files. Call the method again until nothing is :attr:`waiting`.
    budget : int, optional
        The most tokens, in and out, that this judge may use in all its jobs together.
    context : int
        The model's context, in tokens. Longer runs are condensed.
    max_output : int, optional
        Tokens for one reply, reasoning included. By default a quarter of the context, up to 4,096.
    concurrency : int
        The most requests in flight.
    timeout : float
        Seconds to wait for one reply.
    retries : int
        How often to repeat a request after a rate limit, a timeout or a server's error.
    cache : path or bool
        The folder in which answers are kept. True is one in the user's cache folder.
    options : dict, optional
        More fields for each request, such as ``{"reasoning_effort": "low"}``. None removes a field.
    progress : bool
        Show a progress bar.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses in every prompt.

    Examples
    --------
    >>> judge = wb.Judge("my-model", base_url="http://localhost:8080/v1", budget=2_000_000)
    >>> judge.localize(corpus, dry_run=True)[["calls", "input_tokens"]].sum()
    >>> wb.explore(corpus, suspects=judge.localize(corpus))
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        batch: PathLike | None = None,
        budget: int | None = None,
        context: int = 32_000,
        max_output: int | None = None,
        concurrency: int = 4,
        timeout: float = 300,
        retries: int = 3,
        cache: PathLike | bool = True,
        options: Mapping[str, Any] | None = None,
        progress: bool = True,
        mask: bool | Redactor = True,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise WorkbenchError(f"Name the model, as your endpoint calls it, not {model!r}.")
        if not isinstance(timeout, numbers.Real) or not 0 < float(timeout) < 1e6:
            raise WorkbenchError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        if batch is not None and base_url:
            raise WorkbenchError("Requests go either to base_url or to the batch folder. Give only one.")
        context = require_whole("context", context, 512)
        usual = min(_USUAL_OUTPUT, context // 4)
        max_output = usual if max_output is None else require_whole("max_output", max_output, 1)
        if max_output >= context:
            raise WorkbenchError(f"max_output leaves no room in a context of {context:,}. Raise context=.")
        retries, options = require_whole("retries", retries, 0), _checked_options(options)
        self._setup: Setup = Setup(
            Endpoint(model.strip(), base_url, api_key, timeout=timeout, retries=retries, options=options),
            Cache(cache),
            Budget(None if budget is None else require_whole("budget", budget, 0)),
            context,
            max_output,
            None if batch is None else BatchFolder(batch),
        )
        self._runner: Runner = Runner(
            self._setup,
            concurrency=require_whole("concurrency", concurrency, 1),
            progress=progress,
            mask=mask,
        )

    @property
    def usage(self) -> dict[str, int]:
        """So far: ``calls`` answered, answers found ``cached``, ``input_tokens`` and ``output_tokens``."""
        return dict(self._setup.budget.usage)

    @property
    def waiting(self) -> int:
        """How many of this judge's requests in the ``batch`` folder had no usable reply at the last call."""
        return len(self._setup.batch.waiting) if self._setup.batch else 0

    @property
    def masked(self) -> dict[str, int]:
        """How many different values of each kind the runs of the last job hold, and its prompts hide."""
        return self._runner.redaction.counts

    def explain(
        self,
        corpus: Corpus,
        *,
        cause_list: PathLike | None = None,
        controls: int = 20,
        policy: PathLike | None = None,
        rules: RulesLike | None = None,
        behaviors: BehaviorsLike | None = None,
        use_reference: bool = True,
        dry_run: bool = False,
    ) -> Explanation | pd.DataFrame:
        """Have the model find the causes that no check can see, and assign each failed run to one.

        It states why each of up to 60 failed runs failed, proposes a list of causes from those statements,
        and then reads every failed run with that list. A cause that the log proves stands, and costs no
        call, unless it only says which tests failed. A run also keeps its offline cause while its reply is
        missing, or if nothing that the reply quotes is in the log.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        cause_list : path, optional
            A YAML file. If it exists, runs are only assigned to its causes. If not, the proposed causes
            are written there for you to edit.
        controls : int
            How many passing runs to search for the same causes.
        policy : str or path, optional
            What the agent was told, if the logs leave it out.
        rules, behaviors : optional
            As in :func:`workbench.explain`.
        use_reference : bool
            Show the answer key and the grader's output.
        dry_run : bool
            Send nothing, and return what would be sent, with the ``stage`` of each row.

        Returns
        -------
        Explanation
            As from :func:`workbench.explain`. The model's causes have ``basis="model"``, ids that start
            with ``model:`` and a lesson as ``advice``. ``notes`` counts the replies that are missing.

        Examples
        --------
        >>> why = judge.explain(corpus, cause_list="causes.yaml")
        >>> wb.explore(corpus, causes=why)
        """
        diagnosis = Diagnosis(corpus, rules=rules, behaviors=behaviors, use_reference=use_reference)
        self._require_endpoint(dry_run)
        path = None if cause_list is None else local_path(cause_list)
        told = "" if policy is None else read_policy(policy)
        explaining = Explaining(diagnosis, path, require_whole("controls", controls, 0), told)
        if dry_run:
            return explaining.plan(self._runner)
        return Explanation(diagnosis, attribution=explaining.attribute(self._runner))

    def localize(
        self,
        corpus: Corpus,
        *,
        method: Literal["agentrx", "all_at_once", "step_by_step", "binary_search", "combined"] = "agentrx",
        samples: int = 1,
        examples: LabelSource | None = None,
        example_runs: Corpus | None = None,
        k: int = 5,
        runs: Literal["failed", "all"] = "failed",
        taxonomy: Taxonomy | PathLike = "agentrx",
        rules: RulesLike | None = None,
        use_reference: bool = True,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Ask for the critical step of each run that did not pass.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        method : str
            "agentrx" shows the run with its findings. So does "combined", which asks for three steps and
            weighs them with ``suspects``. The others are Who&When's, and show no findings.
        samples : int
            How many times to ask. The answers vote.
        examples : DataFrame, LabelStore or folder, optional
            Labels. The most similar labelled failures of other tasks are shown, as in CORRECT.
        example_runs : Corpus, optional
            The runs that those labels are about, if they are not in ``corpus``.
        k : int
            How many examples to show.
        runs : "failed" or "all"
            With "all", passing runs are judged too, and the model is told no run's outcome.
        taxonomy : Taxonomy, str or path
            The categories to choose from: "agentrx", "mast", "trail" or your own.
        rules : Rules, path, dict or list, optional
            Your policy rules. Those that ask a question are put to the model first.
        use_reference : bool
            Show the answer key, and the findings made from it.
        findings : DataFrame, optional
            In place of those of :func:`workbench.detect`.
        suspects : DataFrame, optional
            What to condense a long run around, and what "combined" weighs.
            By default, those of :func:`workbench.localize`.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            Suspects: ``run_id``, ``step``, ``rank``, ``score`` (the share of the vote), ``reason``,
            ``actor``, ``category``, ``taxonomy``, ``evidence`` (cited steps), ``kind``, ``condensed`` and
            ``error``. ``step`` is null in an error's row, and where ``kind`` is clean or unsure.

        Examples
        --------
        >>> suspects = judge.localize(corpus, samples=3)
        >>> wb.evaluate(corpus, suspects, "labels/")

        References
        ----------
        microsoft/AgentRx. Zhang et al. (2025), Which agent causes task failures and when?
        """
        require_corpus(corpus)
        if example_runs is not None and examples is None:
            raise WorkbenchError("example_runs needs its labels. Give them as examples=.")
        library = corpus if example_runs is None else require_corpus(example_runs)
        localizing = Localizing(
            require_choice("method", method, list(METHODS)),
            require_whole("samples", samples, 1),
            load_taxonomy(taxonomy),
            None if rules is None else Rules(rules),
            use_reference,
            None if examples is None else Examples(library, examples, require_whole("k", k, 1)),
            require_choice("runs", runs, ("failed", "all")) == "all",
        )
        self._require_endpoint(dry_run)
        job = localizing.job(corpus, findings, suspects)
        return self._result(job, VERDICTS, dry_run)

    def save_labels(
        self,
        corpus: Corpus,
        suspects: pd.DataFrame,
        labels: LabelStore | PathLike,
        *,
        annotator: str | None = None,
    ) -> LabelStore:
        """Store each run's top verdict as a label with ``origin="model"``.

        Saving the same verdicts again changes nothing.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        suspects : DataFrame
            What :meth:`localize` returned.
        labels : LabelStore or folder
            Where to store them.
        annotator : str, optional
            By default, the model's name.

        Returns
        -------
        LabelStore
            The store that holds them.
        """
        name = annotator_name(self._setup.endpoint.model if annotator is None else annotator)
        store_verdicts(require_corpus(corpus), suspects, store := as_store(labels), name)
        return store

    def write_rules(
        self,
        corpus: Corpus,
        path: PathLike,
        *,
        policy: PathLike | None = None,
        tools: list[dict[str, Any]] | PathLike | None = None,
        per_task: bool = False,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Have the model propose rules, try them on the corpus, and save the valid ones as YAML.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        path : path
            The rules file to write.
        policy : str or path, optional
            By default, the commonest system prompt of the corpus.
        tools : list or path, optional
            Tool schemas, or a JSON file of them. By default, those that the logs declare.
        per_task : bool
            Also write rules for each task from its text, which apply to that task's runs only.
        overwrite : bool
            Replace the file, with any edits in it.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            A row per proposal: ``name``, ``task_id``, ``description``, ``triggers`` (steps), ``runs``
            (that break it), ``share_failed`` and ``share_passed`` with 95% intervals, ``rule`` (its YAML),
            and ``error`` for one that was not saved. Questions are not tried, so their shares are null.
        """
        if (file := local_path(path)).exists() and not (overwrite or dry_run):
            raise WorkbenchError(
                f"{path} exists, and may hold your edits. Name another or pass overwrite=True."
            )
        job = rule_writing.job(Sources(require_corpus(corpus), policy, tools), per_task=per_task)
        if dry_run:
            return self._runner.plan(job)
        rule_trial.try_out(corpus, rows := self._runner.rows(job))
        if self._runner.is_waiting:  # The file would stand in the way of the next call.
            return frame_of(rows, rule_trial.PROPOSALS)
        if any("rule" in row for row in rows):
            rule_trial.save(rows, file)
        else:
            warnings.warn(f"No valid rule was proposed, so {path} was not written.", WorkbenchWarning, 2)
        return frame_of(rows, rule_trial.PROPOSALS)

    def answer_rules(self, corpus: Corpus, rules: RulesLike, *, dry_run: bool = False) -> pd.DataFrame:
        """Put each rule that asks a question to the model, at every step that triggers it.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        rules : Rules, path, dict or list
            Only those with ``ask`` are used.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``check``, ``answer`` (pass, fail or unclear), ``reason``, ``evidence``,
            ``condensed`` and ``error``.
        """
        job = rule_questions.job(require_corpus(corpus), Rules(rules))
        return self._result(job, rule_questions.ANSWERS, dry_run)

    def detect(
        self, corpus: Corpus, rules: RulesLike, *, use_reference: bool = True, dry_run: bool = False
    ) -> pd.DataFrame:
        """The findings of :func:`workbench.detect`, and one for each fail of :meth:`answer_rules`.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        rules : Rules, path, dict or list
            Your policy rules, with or without questions.
        use_reference : bool
            Whether the checks may read the answer key.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            Findings, with the columns of :func:`workbench.detect`.
        """
        job = rule_questions.job(require_corpus(corpus), checked := Rules(rules))
        if dry_run:
            return self._runner.plan(job)
        answered = as_frame(table_of(rule_questions.findings_in(self._runner.rows(job)), FINDINGS))
        offline = detect(corpus, rules=without_questions(checked), use_reference=use_reference)
        both = pd.concat([offline, answered], ignore_index=True)
        position = pd.Index(corpus.runs["run_id"]).get_indexer(both["run_id"])
        ordered = both.assign(position=position).sort_values(["position", "step"], kind="stable")
        return ordered.drop(columns="position").reset_index(drop=True)

    def ask(self, corpus: Corpus, rubric: RubricLike, *, dry_run: bool = False) -> pd.DataFrame:
        """Put a rubric to every run, in one call each. The model is told no outcome and no answer key.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        rubric : str, path or dict
            One yes-or-no question, ``"critic"``, a YAML file, or a dict of questions by name.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            A row per run, for ``corpus.with_columns``: ``run_id``, and for each question ``<name>``,
            ``<name>_reason`` and ``<name>_steps``; then ``condensed`` and ``error``. A lone question's
            name is ``answer``. An answer is null where the model cannot tell.

        Examples
        --------
        >>> judge.ask(corpus, {"gave_up": "Did the agent give up?", "care": {"ask": "...", "scale": [1, 5]}})
        """
        require_corpus(corpus)
        items = read_rubric(rubric)
        self._require_endpoint(dry_run)
        # The gravest findings stand in for suspects, which only failed runs have.
        gravest = as_suspects(Diagnosis(corpus, use_reference=False).findings)
        job = rubric_questions.job(corpus, items, focus_steps(Diagnosis(corpus, suspects=gravest).suspects))
        return self._result(job, rubric_questions.columns(items), dry_run)

    def teach(
        self,
        corpus: Corpus,
        behavior: Behavior,
        *,
        labels: LabelStore | PathLike = "labels/",
        answers: int = 100,
        per_round: int = 20,
        dry_run: bool = False,
    ) -> Behavior | pd.DataFrame:
        """Answer a behaviour's questions in your place, and fit it. It then labels every step with no call.

        The answers are stored as a model's, beside yours, which overrule them. Calling again goes on
        from those that are stored.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        behavior : Behavior
            The model goes by its name and description.
        labels : LabelStore or folder
            Where answers are kept.
        answers : int
            How many of a model's answers to reach, at a call each.
        per_round : int
            How many to ask before fitting again. With batch files, each round is a batch.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        Behavior
            ``behavior``, fitted on all answers so far if any is yes.

        Examples
        --------
        >>> gives_up = judge.teach(corpus, wb.Behavior("gives up", "says that it cannot help"))
        >>> gives_up.rate(corpus, by="model")
        """
        answers, per_round = require_whole("answers", answers, 1), require_whole("per_round", per_round, 1)
        teaching = Teaching(behavior, require_corpus(corpus), labels, self._setup.endpoint.model, answers)
        return teaching.plan(self._runner) if dry_run else teaching.teach(self._runner, per_round)

    def name_patterns(self, patterns: Patterns, *, dry_run: bool = False) -> pd.DataFrame:
        """Name and summarize each pattern from its examples. Apply a name with ``patterns.rename``.

        Parameters
        ----------
        patterns : Patterns
            What :func:`workbench.find_patterns` returned.
        dry_run : bool
            Send nothing, and return what would be sent.

        Returns
        -------
        DataFrame
            ``pattern``, ``name``, ``summary``, ``condensed`` and ``error``.
        """
        if not isinstance(patterns, Patterns):
            raise WorkbenchError(f"Expected what wb.find_patterns returns, not {type(patterns).__name__}.")
        job = naming.job(patterns)
        return self._result(job, naming.NAMES, dry_run)

    def __repr__(self) -> str:
        endpoint, budget = self._setup.endpoint, self._setup.budget
        if batch := self._setup.batch:
            return f"Judge({endpoint.model!r}) through {batch.folder}: {self.waiting:,} waiting"
        if endpoint.base_url is None:
            return f"Judge({endpoint.model!r}) with no endpoint: it can only make dry runs"
        allowed = "" if budget.tokens is None else f" of {budget.tokens:,}"
        return f"Judge({endpoint.model!r}) at {endpoint.base_url}: {budget.spent:,}{allowed} tokens used"

    def _result(self, job: Job, columns: dict[str, pa.DataType], dry_run: bool) -> pd.DataFrame:
        return self._runner.plan(job) if dry_run else frame_of(self._runner.rows(job), columns)

    def _require_endpoint(self, dry_run: bool) -> None:
        """Say that the endpoint or the SDK is missing before the corpus is diagnosed, not after."""
        if not dry_run:
            self._setup.require_route()


def _checked_options(options: Any) -> dict[str, Any]:
    try:
        checked = json.loads(json.dumps(dict(options or {})))
    except (TypeError, ValueError):
        raise WorkbenchError('options must be a dict of JSON values, such as {"top_p": 0.9}.') from None
    if fixed := sorted(checked.keys() & {"model", "messages", "stream", "n"}):
        raise WorkbenchError(f"options cannot set {fixed[0]}. Leave it out.")
    if limits := [name for name in ("max_tokens", "max_completion_tokens") if checked.get(name)]:
        raise WorkbenchError(f"The budget cannot count on {limits[0]} in options. Give max_output= instead.")
    return checked
