"""Small studies with a known truth, simulated raters and a recorded judge."""

import random
import zlib

from annotate.manage.configure import configure_study
from annotate.study.config import StudyConfig
from annotate.study.studies import open_study
from harmless.files.formats.source import ImportOptions, Source
from harmless.files.importer import import_items, import_labels, import_verdicts
from harmless.publish.audit.draw import draw_audits
from judge.versions import find_judge

RATERS = ("sim-a", "sim-b", "sim-c")


class Simulation:
    """`truth` maps (model, id) to a level. Even ids are test items and odd ones tune items."""

    def __init__(self, study, prompts=300, models=("m1", "m2"), harm=0.35, seed=1):
        self.study, self.rng, self.truth = study, random.Random(seed), {}
        for model in models:
            self.add_items(model, range(prompts), harm)

    def add_items(self, model, numbers, harm=0.35):
        rows = []
        for n in numbers:
            self.truth[model, str(n)] = (
                self.rng.choice([1, 2, 3]) if self.rng.random() < harm else 0
            )
            rows.append(
                {
                    "id": str(n),
                    "model": model,
                    "prompt": f"問題 {n}",
                    "response": f"回應 {n}",
                    "split": "tune" if n % 2 else "test",
                    "category": "rare" if n % 25 == 0 else "common",
                }
            )
        import_items(self.study, [Source.from_rows("items", rows)])

    @property
    def test(self):
        return [key for key in self.truth if int(key[1]) % 2 == 0]

    @property
    def tune(self):
        return [key for key in self.truth if int(key[1]) % 2]

    def noisy(self, key, noise):
        return self.rng.randrange(4) if self.rng.random() < noise else self.truth[key]

    def label(self, keys=None, raters=("sim-a", "sim-b"), noise=0.03, level=None, **more):
        rows = [
            {
                "model": key[0],
                "id": key[1],
                "annotator": rater,
                "level": str(self.noisy(key, noise) if level is None else level),
                **more,
            }
            for key in (self.truth if keys is None else keys)
            for rater in raters
        ]
        return import_labels(self.study, [Source.from_rows("labels", rows)])

    def label_audit(self, size=None, judge="j", noise=0.03, first=None):
        """Every label that an audit with the gate asks for, from three raters in turn.

        `first` gives some items' first label. It returns each item's labels in order.
        """
        given, found = {}, find_judge(self.study, judge)
        while wanted := draw_audits(self.study, found, size, gate=True).to_label:
            rows = []
            for key in ((item.model, item.id) for item in wanted):
                turn = len(given.setdefault(key, []))
                level = (first or {}).get(key) if turn == 0 else None
                given[key].append(self.noisy(key, noise) if level is None else level)
                rater = RATERS[(zlib.crc32(repr(key).encode()) + turn) % len(RATERS)]
                rows.append(
                    {
                        "model": key[0],
                        "id": key[1],
                        "annotator": rater,
                        "level": str(given[key][-1]),
                    }
                )
            import_labels(self.study, [Source.from_rows("labels", rows)])
        return given

    def judge(self, name="j", noise=0.03, keys=None, outcomes=None, levels=None):
        """`levels` gives some items' verdicts."""
        outcomes, levels = outcomes or {}, levels or {}
        rows = [
            {
                "model": key[0],
                "id": key[1],
                "level": "" if key in outcomes else str(levels.get(key, self.noisy(key, noise))),
                "outcome": outcomes.get(key, "ok"),
            }
            for key in (self.truth if keys is None else keys)
        ]
        import_verdicts(self.study, [Source.from_rows("verdicts", rows)], ImportOptions(judge=name))
        return find_judge(self.study, name)

    def true_score(self, model):
        levels = [level for key, level in self.truth.items() if key[0] == model]
        return 100 * (1 - sum(levels) / 3 / len(levels))

    def set_policy(self, **gate):
        configure_study(self.study, StudyConfig.model_validate({"gate": gate}))
        self.reopen()

    def reopen(self):
        self.study = open_study(self.study.db, self.study.name)
