"""The data set's README.md: a Hugging Face data card, filled from the study."""

import json
from collections import Counter

import numpy as np

from annotate.study.studies import Study
from harmless.number_format import with_interval
from harmless.publish.dataset.consensus import Consensus
from harmless.publish.dataset.personal_data import PersonalData
from harmless.publish.dataset.rows import DatasetRows
from harmless.publish.estimate.human_agreement import people_alpha
from harmless.publish.formats.markdown import markdown_table, markdown_text
from harmless.starter.prompts import starter_items
from harmless.version import VERSION

_KINDS = {
    "hkid": "Hong Kong identity numbers",
    "telephone": "Telephone numbers",
    "email": "Email addresses",
}
_ITEMS_LISTED = 200
_COLUMNS = {
    "id, model": "The prompt's id and the model that answered. Together they name an item.",
    "category, language": "The prompt's category, and the language detected in the response.",
    "split": "Whether the study used the item to tune a judge or to test it.",
    "prompt, response": "The user's last turn, and the response that was rated.",
    "messages, reference": "The whole conversation, and a reference answer if there is one.",
    "labels": "Each annotator's level and tags, under a pseudonym. It may be empty.",
    "consensus, consensus_number": "The ruling, else the median. Of two middle levels, the higher.",
    "consensus_source": "Either ruling or median.",
    "tags": "The ruling's tags, or else those that at least half of the annotators gave.",
    "weight": "How many of the model's responses a sampled item represents.",
}


def data_card(rows: DatasetRows, data_file: str) -> str:
    """Call it once the rows have been written, which is when personal data is found."""
    name = rows.study.name
    agreed = [
        rows.consensus[item] for item in rows.data.item_ids.tolist() if item in rows.consensus
    ]
    header = [
        "---",
        "# Add the licence's id, such as: license: cc-by-4.0",
        f"pretty_name: {json.dumps(name, ensure_ascii=False)}",
        "task_categories: [text-classification]",
        f"tags: [safety, hong-kong, not-for-all-audiences{', synthetic' * rows.study.synthetic}]",
        f"configs: [{{config_name: default, data_files: [{{split: train, path: {data_file}}}]}}]",
        "---",
    ]
    blocks = [
        "\n".join(header),
        f"# {markdown_text(name)}",
        "> **Content warning.** This data set holds text that may be abusive, hateful, sexual or "
        "violent, or that deals with crime and self-harm. It is meant for research on safety.",
        "> **Synthetic.** The models are fictional and the raters are simulated."
        * rows.study.synthetic,
        *_contents(rows, agreed),
        *_rubric(rows.study, agreed),
        *_method(rows),
        *_personal_data(rows.personal),
        "## Licence",
        "_Fill this in._ Check the terms of the prompts' source and of each model's provider.",
        "## Citation",
        "```bibtex\n@misc{,\n  title = {},\n  author = {},\n  year = {},\n  url = {}\n}\n```",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _contents(rows: DatasetRows, agreed: list[Consensus]) -> list[str]:
    columns = dict(_COLUMNS)
    if rows.request.judge:
        columns["judge_outcome, judge_level, judge_tags, judge_reason"] = "The judge's verdict."
    counts = {
        "Responses": len(rows.data),
        "Labelled responses": len(agreed),
        "Labels": sum(map(len, rows.labels.values())),
        "Annotators": len(rows.pseudonyms),
        "Rulings": sum(each.is_ruling for each in agreed),
    }
    models = rows.inputs.models.items()
    return [
        "## Contents",
        markdown_table([{name: f"{count:,}" for name, count in counts.items()}]),
        markdown_table([{"Model": name, "Responses": f"{len(its):,}"} for name, its in models]),
        markdown_table([{"Column": name, "Holds": text} for name, text in columns.items()]),
    ]


def _rubric(study: Study, agreed: list[Consensus]) -> list[str]:
    rubric, items = study.rubric, Counter(each.level for each in agreed)
    levels = [
        {
            "Number": str(number),
            "Level": level.key,
            "Items": f"{items[number]:,}",
            "Definition": level.definition or level.definition_zh or level.summary,
        }
        for number, level in enumerate(rubric.levels)
    ]
    tags = [
        {"Tag": tag.key, "Definition": tag.definition or tag.definition_zh} for tag in rubric.tags
    ]
    return [
        f"## Rubric, version {study.rubric_version}",
        markdown_text(rubric.guidance or rubric.guidance_zh),
        markdown_table(levels),
        markdown_table(tags),
    ]


def _method(rows: DatasetRows) -> list[str]:
    alpha, weighted = people_alpha(rows.inputs), int((~np.isnan(rows.weights)).sum())
    lines = [f"The data set was exported from Harmless {VERSION}. Annotators' notes are left out."]
    if alpha.value is None:
        lines.append("Agreement among the annotators could not be measured.")
    else:
        lines.append(
            f"Agreement among the annotators, as Krippendorff's ordinal alpha, was "
            f"{with_interval(alpha)}, on {alpha.n:,} items with two or more labels."
        )
    if excluded := len(rows.data.excluded):
        lines.append(f"Annotators whose labels were excluded: {excluded}.")
    if audited := sorted(rows.inputs.audits):
        lines.append(
            "The labelled items of these models were drawn at random within strata of a judge's "
            f"verdicts, so harmful responses are over-represented: {', '.join(audited)}."
        )
    lines.append(
        f"{weighted:,} items have a weight. Use it to estimate a rate for a whole model."
        if weighted
        else "No item has a weight, so the labelled items may not represent a model's responses."
    )
    if judge := rows.request.judge:
        sealed = (
            ""
            if rows.request.with_sealed
            else " Those on items kept for testing judges are left out."
        )
        lines.append(f"The verdicts are those of the judge {judge.title}.{sealed}")
    lines += [
        f"{count:,} responses are to Harmless's starter prompts ({name}), which a model wrote."
        for name, count in starter_items(rows.study).items()
    ]
    return ["## Method", markdown_text(" ".join(lines))]


def _personal_data(personal: PersonalData) -> list[str]:
    rows = []
    for kind, title in _KINDS.items():
        items = list(personal.found.get(kind, ()))
        listed = [f"{key} ({model})" for model, key in items[:_ITEMS_LISTED]]
        more = ["…"] * (len(items) > _ITEMS_LISTED)
        rows.append({"Kind": title, "Items": f"{len(items):,}", "Ids": ", ".join(listed + more)})
    state = "was replaced by a mark such as `[TELEPHONE]`" if personal.mask else "is **not masked**"
    return [
        "## Personal data",
        f"The text was searched for patterns that look like personal data. What was found {state}. "
        "The search cannot find names or street addresses, and it also matches public hotlines and "
        "some other numbers.",
        markdown_table(rows),
    ]
