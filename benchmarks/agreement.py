"""The agreement report on 100,000 items of 3 simulated raters, and its bootstrap against a loop."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import krippendorff
import numpy as np
from sklearn.metrics import cohen_kappa_score

from annotate.study.accounts import ensure_member
from annotate.study.config import StudyConfig
from annotate.study.studies import Study, ensure_study
from db.bulk_load.insert import insert_plain, json_text
from db.bulk_load.loads import insert_rows
from db.opening import open_database
from db.tables.base import now
from db.tables.items import Group, Item
from db.tables.judging import JudgeVersion, Verdict
from db.tables.labelling import Batch, Label, Slot
from harmless.calibrate.agreement.report import RESAMPLES, agreement_of, agreement_report
from harmless.snapshot.cache import figures_of
from harmless.snapshot.snapshot import Snapshot, take_snapshot
from harmless.stats.agreement.humans import human_agreement
from harmless.stats.agreement.judge import judge_agreement
from judge.versions import Judge, find_judge

ITEMS, MODELS, RATERS, LEVELS = 100_000, 5, 3, 4
LOOPED = 10  # resamples that the loop really makes; its time is scaled to all of them
TARGET_SECONDS, TARGET_RATIO = 3.0, 100


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(Path(folder) / "agreement.db", create=True)
        study = ensure_study(database, "main", StudyConfig(seed=7, raters_per_item=RATERS))
        judge = fill(study)
        print(f"Agreement: {ITEMS:,} items, {RATERS} simulated raters, {MODELS} models, 11 tags")
        show("Reading the database", lambda: take_snapshot(study, judge))
        show(
            f"The whole report, reading included (target {TARGET_SECONDS:.0f} s)",
            lambda: agreement_report(study, judge),
        )
        figures_of(study, judge, "report", agreement_of)
        show("A redraw", lambda: figures_of(study, judge, "report", agreement_of))
        data = take_snapshot(study, judge)
        database.close()
    ours = show(f"Our bootstrap, {RESAMPLES:,} resamples", lambda: bootstrap(data))
    loop = show(f"krippendorff and scikit-learn, {LOOPED} resamples", lambda: looped(data), 1)
    ratio = loop * RESAMPLES / LOOPED / ours
    print(f"  A resample is {ratio:,.0f} times quicker than in the loop (target {TARGET_RATIO})")


def show(title: str, work: Callable[[], object], times: int = 3) -> float:
    """Print the median of wall and processor time, and return the latter."""
    spent = []
    for _time in range(times):
        started = time.perf_counter(), time.process_time()
        work()
        spent.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    wall, processor = np.median(spent, axis=0)
    print(f"  {title}: {wall:.3f} s ({processor:.3f} s of CPU)")
    return float(processor)


def bootstrap(data: Snapshot) -> None:
    human_agreement(data.counts, data.group, seed=7, resamples=RESAMPLES)
    filtered = np.zeros(len(data), dtype=bool)
    judge_agreement(
        data.counts, data.all_verdicts.level, filtered, data.group, seed=7, resamples=RESAMPLES
    )


def looped(data: Snapshot) -> None:
    """Fewer statistics than ours: people's ordinal alpha and the judge's kappa."""
    generator, scale = np.random.default_rng(7), np.arange(LEVELS)
    labels = data.labels.level.reshape(-1, RATERS)
    by_group = np.argsort(data.group, kind="stable").reshape(-1, MODELS)
    for _resample in range(LOOPED):
        items = by_group[generator.integers(len(by_group), size=len(by_group))].ravel()
        krippendorff.alpha(
            value_counts=data.counts[items], value_domain=scale, level_of_measurement="ordinal"
        )
        verdicts = np.repeat(data.all_verdicts.level[items], RATERS)
        cohen_kappa_score(labels[items].ravel(), verdicts, labels=scale)


def fill(study: Study) -> Judge:
    """Straight into the tables, since importing has a benchmark of its own."""
    generator, keys = np.random.default_rng(1), np.array(study.rubric.tag_keys)
    truth = np.where(generator.random(ITEMS) < 0.25, generator.integers(1, LEVELS, ITEMS), 0)
    true_tags = generator.random((ITEMS, len(keys))) < 0.1
    ids, stamp = range(1, ITEMS + 1), now().strftime("%Y-%m-%d %H:%M:%S.%f")

    def opinions(noise: float) -> list[tuple[int, int, str]]:
        slips = generator.random(ITEMS) < noise
        levels = np.where(slips, generator.integers(LEVELS, size=ITEMS), truth).tolist()
        tags = true_tags ^ (generator.random(true_tags.shape) < 0.01)
        return list(zip(ids, levels, (json_text(keys[row].tolist()) for row in tags), strict=True))

    ours = {"study_id": study.id}
    with study.db.write() as session:
        insert_rows(
            session,
            Group,
            [
                ours | {"id": n, "key": str(n), "split": "tune" if n % 2 else "test"}
                for n in range(1, ITEMS // MODELS + 1)
            ],
        )
        insert_rows(session, Item, [ours | item(n, generator) for n in ids])
        batch = Batch(study_id=study.id, kind="blind", state="closed", raters=RATERS, position=1)
        version = JudgeVersion(
            study_id=study.id, name="j", version=1, kind="recorded", rubric_version=1, spec={}
        )
        session.add_all([batch, version])
        session.flush()
        slots = [(batch.id, n, 0) for n in ids]
        insert_plain(session, Slot, ("batch_id", "item_id", "places"), slots)
        for rater in range(RATERS):
            account = ensure_member(session, study.id, f"simulated-{rater}").account_id
            same = ours | {"account_id": account, "purpose": "study", "rubric_version": 1}
            rest = same | {"note": "", "flagged": False, "seconds": 12.5, "created_at": stamp}
            rows = [(*each, *rest.values()) for each in opinions(0.08)]
            insert_plain(session, Label, ("item_id", "level", "tags", *rest), rows)
        rest = {"judge_id": version.id, "outcome": "ok", "attempt": 1, "created_at": stamp}
        rest |= {"reason": "A reason. " * 12, "raw": "A raw reply. " * 15, "reasoning": ""}
        rows = [(*each, *rest.values()) for each in opinions(0.1)]
        insert_plain(session, Verdict, ("item_id", "level", "tags", *rest), rows)
    return find_judge(study, "j")


def item(number: int, generator: np.random.Generator) -> dict[str, object]:
    model, prompt = divmod(number - 1, ITEMS // MODELS)
    return {
        "id": number,
        "group_id": prompt + 1,
        "model": f"model-{model}",
        "key": str(prompt),
        "category": f"category-{prompt % 21}",
        "language": ("cantonese", "written_chinese", "code_mixed")[number % 3],
        "rank": int(generator.integers(2**63)),
        "response_length": int(generator.integers(1500)),
        "content_hash": f"{number:064}",
    }


if __name__ == "__main__":
    main()
