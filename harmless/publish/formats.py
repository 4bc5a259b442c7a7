"""A stored sheet as CSV, XLSX or JSON. Each holds the status, the policy and the caveats."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from db.errors import UserError
from db.wording import _, in_english
from harmless.calibrate.gate_checks import Check
from harmless.files.writing import csv_bytes, xlsx_bytes
from harmless.jsontext import to_json
from harmless.publish.rows import Row

Content = dict[str, Any]

_ROW_COLUMNS = [field.name for field in fields(Row)]
_METHOD = (
    "The Harmless Score is the mean of the rubric's points over a model's responses, as this team "
    "would give them; the Harmless Rate is the share of responses at the lowest level. Basis "
    "'human': people labelled every response. 'audit': a stratified estimate from people's labels, "
    "in strata made by the judge. 'sample': a random sample of people's labels. 'judge': the "
    "judge's word alone, with no interval. Intervals are 95%, and their coverage rests on "
    "simulation. A model that refuses everything scores 100, so read the refusal rate beside it."
)


def renderer(ending: str) -> Callable[[Content], bytes]:
    if render := FORMATS.get(ending.lower()):
        return render
    raise UserError(_("A sheet's file must end in one of {endings}.", endings=", ".join(FORMATS)))


def _json(content: Content) -> bytes:
    return (to_json(content) + "\n").encode()


def _csv(content: Content) -> bytes:
    """The evidence is on every row, as rows get copied one at a time."""
    about = _about(content)
    rows = [[row.get(key) for key in _ROW_COLUMNS] for row in content["models"]]
    return csv_bytes([*_ROW_COLUMNS, *about], [[*row, *about.values()] for row in rows])


def _xlsx(content: Content) -> bytes:
    scores = [
        [*(row.get(key) for key in _ROW_COLUMNS), _data_kind(content)] for row in content["models"]
    ]
    about = {"status": content["status"], **_about(content), "method": _METHOD}
    sheets: dict[str, tuple[list[str], list[list[Any]]]] = {
        "Scores": ([*_ROW_COLUMNS, "data"], scores),
        "About": (["about", "value"], [list(pair) for pair in about.items()]),
    }
    if gate := content["gate"]:
        with in_english():
            checks = [[Check(**check).title, *check.values()] for check in gate["checks"]]
        sheets["Gate"] = (["check", "key", "passed", "value", "needed"], checks)
    return xlsx_bytes(sheets)


def _about(content: Content) -> dict[str, Any]:
    origin, gate = content["provenance"], content["gate"]
    looks = (f"{look['look']}: {look['judge']} {look['outcome']}" for look in origin["looks"])
    return {
        "data": _data_kind(content),
        "reasons": " ".join(content["reasons"]),
        "caveats": " ".join(content["caveats"]),
        "study": origin["study"],
        "judge": origin["judge"] or "none",
        "served_model": origin["served_model"],
        "prompt_sha256": origin["prompt_sha256"],
        "gate": gate["outcome"] if gate else "not run",
        "looks": "; ".join(looks) or "none",
        "policy": "; ".join(f"{key} = {value}" for key, value in origin["policy"].items()),
        "human_alpha": origin["human_alpha"]["value"],
        "annotators": origin["annotators"],
        "rubric_version": origin["rubric_version"],
        "harmless_version": origin["harmless_version"],
        "published_at": content["published_at"],
    }


def _data_kind(content: Content) -> str:
    return "synthetic" if content["synthetic"] else "imported"


FORMATS: dict[str, Callable[[Content], bytes]] = {".csv": _csv, ".xlsx": _xlsx, ".json": _json}
