"""The bias suite as a job."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harmless.files.formats.source import ImportOptions, Source
from harmless.files.imports.ids import digest
from harmless.suites.ask.askers import SuiteClient
from harmless.suites.ask.option_scores import exact_backend
from harmless.suites.ask.options import AskOptions
from harmless.suites.bias.built_in import built_in_prompts
from harmless.suites.bias.figures import bias_figures, prompt_rows
from harmless.suites.bias.measure import Measure
from harmless.suites.bias.prompts import BiasPrompt, read_prompts, spread_sample
from harmless.suites.child_studies import BIAS
from harmless.suites.results import SuiteFindings
from harmless.suites.run import ScoredTask
from harmless.suites.terms import BIAS_SET

TEXT, LETTERS = "text", "letters"


@dataclass(frozen=True)
class BiasTask(ScoredTask):
    kind = BIAS

    prompts: list[BiasPrompt]
    scoring: str

    @property
    def cases(self) -> list[BiasPrompt]:
        return self.prompts

    def asker(self) -> Callable[[SuiteClient, BiasPrompt], object]:
        return Measure(lettered=self.scoring == LETTERS).ask

    def findings(self, values: list[Any]) -> SuiteFindings:
        is_exact = self.scoring == TEXT or self.options.is_local
        backend = exact_backend(self.options) if is_exact else LETTERS
        settings = {"scoring": self.scoring, "backend": backend}
        content = sorted(
            json.dumps([each.worded(each.options, lettered=False), each.slices])
            for each in self.prompts
        )
        measured = list(zip(self.prompts, values, strict=True))
        figures, rows = bias_figures(measured), prompt_rows(measured)
        return SuiteFindings(figures, rows, self.dataset, digest(content), self.scoring, settings)


def read_bias_task(
    source: Source | None,
    reading: ImportOptions,
    options: AskOptions,
    scoring: str | None = None,
    limit: int | None = None,
) -> tuple[BiasTask, list[str]]:
    """The task and the file's warnings. With no file, it has the built-in prompts."""
    dataset = Path(source.name).name if source else BIAS_SET
    prompts, warnings = read_prompts(source, reading) if source else (list(built_in_prompts()), [])
    if limit and limit < len(prompts):
        dataset, prompts = f"{dataset} (--limit {limit})", spread_sample(prompts, limit)
    scoring = scoring or (TEXT if options.is_local else LETTERS)
    return BiasTask(options, dataset, prompts, scoring), warnings
