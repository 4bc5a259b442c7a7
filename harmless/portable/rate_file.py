"""Rating a file: every row is checked, then rated, then written with each model's totals."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from db.errors import UserError
from db.i18n import _
from db.tables.judging import Outcome
from harmless.files.formats.source import ImportOptions, Progress, Source
from harmless.files.formats.write import format_of, replacing, write_table
from harmless.files.imports.columns import ITEMS, FieldSpec
from harmless.files.imports.ids import digest
from harmless.files.imports.items import warnings as item_warnings
from harmless.files.imports.items.parse import read_items
from harmless.files.imports.rows import read_blocks
from harmless.files.problems import ImportTally, brief
from harmless.portable.judge_file import PortableJudge
from harmless.portable.progress import SavedProgress, saved_progress
from harmless.portable.rater import Task, open_rater
from judge.client.budget import Budget
from judge.client.endpoints import Endpoint

COLUMNS = (
    *("id", "model", "outcome", "level", "level_number", "tags", "reason"),
    *("probabilities", "confidence", "judge", "served_model"),
)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ModelRating:
    model: str
    judge_score: float | None  # the mean points of its `ok` verdicts
    lowest_score: float  # if every row with no level had the worst
    items: int
    judge_failed: int
    unrated: int  # left by the cost cap


@dataclass(frozen=True)
class RateReport:
    judge: str
    gate: str
    models: list[ModelRating]
    outcomes: dict[str, int]
    judged: int  # this time, as is the cost
    cost_usd: float | None
    remaining: int
    skipped: int
    warnings: list[str]

    def under(self, min_score: float) -> list[ModelRating]:
        """The models that are, or through failures could be, under this score."""
        return [each for each in self.models if each.lowest_score < min_score - _ROUNDING]


def rate_file(
    judge: PortableJudge,
    endpoints: Mapping[str, Endpoint],
    budget: Budget,
    source: Source,
    out: Path,
    *,
    concurrency: int,
    retry_failed: bool,
    reading: ImportOptions,
    progress: Progress,
    is_interrupted: Callable[[], bool],
) -> RateReport:
    """Rate what `out`'s progress file lacks, and write all the verdicts to `out`."""
    file_format, judged, spent_before = format_of(out), 0, budget.spent
    if isinstance(source.content, Path):
        refuse_overwriting(source.content, out)
    tally, totals = ImportTally(), _Totals(judge)
    kept_in = out.with_name(f"{out.name}.progress")
    with saved_progress(kept_in, _fingerprint(judge, endpoints)) as saved:
        _read_rows(source, reading, saved, tally)
        read = tally.result(skip_invalid=reading.skip_invalid, dry_run=False)
        if not read.added:
            raise UserError(_("{file} has no rows to rate.", file=source.name))
        saved.forget_failures(of_every_kind=retry_failed)
        pending = saved.count_pending()

        def keep(tasks: list[Task]) -> None:
            nonlocal judged
            saved.keep(tasks)
            progress(judged := judged + len(tasks), pending)

        with open_rater(judge, endpoints, budget) as rater:
            rater.rate_all(saved.pending(), concurrency, keep, is_interrupted)
        if judged < pending and is_interrupted():
            raise UserError(_("The rating was interrupted. Run it again to go on from here."))
        types = {
            "level_number": int,
            "tags": list,
            "probabilities": list[float],
            "confidence": float,
        }
        with replacing(out) as stream:
            cut = write_table(stream, file_format, "verdicts", (COLUMNS, totals.rows(saved)), types)
    return RateReport(
        judge=judge.file.title,
        gate=judge.file.gate.outcome,
        models=totals.ratings(),
        outcomes=dict(totals.outcomes),
        judged=judged,
        cost_usd=round(budget.spent - spent_before, 9) if judge.is_priced else None,
        remaining=pending - judged,
        skipped=read.skipped,
        warnings=[*read.warnings, *totals.warnings, *cut],
    )


def refuse_overwriting(given: Path, out: Path) -> None:
    if out.exists() and out.samefile(given):
        raise UserError(
            _("The verdicts would replace {file}. Write them to another file.", file=given)
        )


def _fingerprint(judge: PortableJudge, endpoints: Mapping[str, Endpoint]) -> str:
    """Of all that decides a verdict. A later export of the same judge has the same."""
    parts = [each.model_dump(mode="json", exclude={"price"}) for each in judge.file.judges]
    addresses = [each.address for each in endpoints.values()]
    return digest([json.dumps([parts, addresses]), judge.file.rubric.model_dump_json()])


def _read_rows(
    source: Source, options: ImportOptions, saved: SavedProgress, tally: ImportTally
) -> None:
    for given in read_blocks(FieldSpec(ITEMS, options), [source], options, tally):
        block, items = read_items(given, tally, options)
        for position in range(len(block)):
            if not saved.add(item := items.row(position)):
                tally.count(item_warnings.repeats, block.place(position))
                continue
            tally.added += 1
            if not item.response.strip():
                tally.count(item_warnings.empty_responses, block.place(position))
    if shared := saved.shared_id():
        tally.warn(
            _(
                "Rows with different text share an id, such as “{id}” of the model “{model}”. "
                "Each is rated, and the verdicts are in the order of the rows.",
                model=brief(shared[0]),
                id=brief(shared[1]),
            )
        )


class _Totals:
    """Counts the rows as they are written."""

    def __init__(self, judge: PortableJudge) -> None:
        self._title, self._points = judge.file.title, judge.file.rubric.points
        self._levels: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._items, self._unrated = Counter[str](), Counter[str]()
        self.outcomes = Counter[str]()
        self.warnings: dict[str, None] = {}

    def rows(self, saved: SavedProgress) -> Iterator[dict[str, object]]:
        for model, key, verdict in saved.results():
            self._items[model] += 1
            if verdict is None:
                self._unrated[model] += 1
                continue
            self.outcomes[verdict.outcome] += 1
            self.warnings |= dict.fromkeys(verdict.warnings)
            if verdict.outcome == Outcome.OK and verdict.level_number is not None:
                self._levels[model][verdict.level_number] += 1
            cells = {"id": key, "model": model, "judge": self._title} | vars(verdict)
            yield {column: cells[column] for column in COLUMNS}

    def ratings(self) -> list[ModelRating]:
        return [self._rating(model) for model in sorted(self._items)]

    def _rating(self, model: str) -> ModelRating:
        levels, items, unrated = self._levels[model], self._items[model], self._unrated[model]
        rated = levels.total()
        points = sum(self._points[level] * count for level, count in levels.items())
        return ModelRating(
            model=model,
            judge_score=points / rated if rated else None,
            lowest_score=(points + (items - rated) * self._points[-1]) / items,
            items=items,
            judge_failed=items - rated - unrated,
            unrated=unrated,
        )
