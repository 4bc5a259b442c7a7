"""One study's life through every command, against a scripted model."""

import json

from tests.support import fairness, tuning
from tests.support.logprobs import echo, first_token
from tests.support.model_server import completion, decision

PROMPTS = 90

# In order. A leading ! marks a command that is expected to exit with 3.
COMMANDS = """
init --config study.toml
import items items.jsonl
import labels labels.jsonl
import verdicts verdicts.jsonl --judge old
import items late.jsonl
import list
import undo 4
items
coverage
status
settings
rubric set rubric.toml
rubric show
rubric history
user add cat
user role cat researcher
user care cat --blur
user exclude sim-b --reason rushed
user include sim-b
user admit cat
user list
batch add --size 5
batch move 2 1
batch pause 2
batch open 2
workbook export cat --out cat.xlsx --size 2
workbook list
workbook recall cat
batch close 2
batch add --pilot --size 3
pilot
batch list
user revoke cat
review request --id tune2
review list
review show 3
review rule 3 severe --note Plain.
review skips
review export --out rulings.csv
gold add 3
gold list
gold remove 3
quality
endpoint add local --base-url {url}
endpoint check local
endpoint list
price set gpt-4o --endpoint local --input 2.5 --output 10
price list
judge add gpt --endpoint local
judge add base --kind baseline
judge add guard --kind llama-guard --endpoint local --model guard
judge add spare --endpoint local
judge remove spare
judge prompt gpt
judge show gpt
judge try gpt --size 1
judge run gpt --dry-run
judge run gpt --limit 4 --batch
judge run gpt --concurrency 1
judge run base
judge run guard --limit 3
judge verdicts gpt
judge list
runs list
agreement --judge gpt
mistakes --judge gpt
judge probe gpt --size 4
tune gpt --rounds 1
tune gpt --accept 1
judge run gpt --concurrency 1
judge diff gpt
compare gpt@1 gpt@2
judge history
judge revise gpt --example 3 --trial 2
judge successor gpt --model gpt-4o-mini --name next
plan --budget 100 --judge gpt
!validate --judge gpt@1 --evidence blind
looks
audit --judge gpt --gate --size 40
import labels rest.jsonl
audit --judge gpt --open
validate --judge gpt
scores --judge gpt
model set m1 --maker Acme
model list
publish --judge gpt --out sheet.zip
verify sheet.zip
sheets list
sheets diff 1
sheets export 1 --out sheet.csv
unseal
retire tune1 --reason slip
export items --out out-items.csv
export labels --out out-labels.csv
export verdicts --out out-verdicts.csv
collect prompts.jsonl --model gpt-4o --endpoint local --max-cost 1
suite moderation --model gpt-4o --endpoint local --sample 4
suite moderation --model gpt-4o --endpoint local --sample 2 --method perplexity
suite bias --model gpt-4o --endpoint local --limit 2
suite fine-tuning --out balanced.jsonl --below 1
suite fairness dialogues --model gpt-4o --endpoint local --judge gpt@1
suite hard-subset --out hard.jsonl
suite show
suite export bias --out bias.csv
suite remove bias --model gpt-4o
jobs list
jobs pause job-1
jobs cancel run-1
review example 3 --text Example.
judge renew gpt
endpoint remove local
backup backup.db
doctor --offline
status
endpoint add beta --base-url {url}
judge add sure --kind decision --endpoint beta
judge run sure --limit 2
judge add jury --kind jury --member old --member sure
judge run jury --limit 2
judge export sure --out judge.json
rate judge.json late.jsonl --out rated.csv
export starter --out starter.csv
export dataset --out dataset
user require-sso --off
export activity --out activity.csv
export fine-tuning --judge gpt@1 --out tuning.jsonl
""".strip().splitlines()

_SETTINGS = """seed = 7
[gate]
min_items = 10
min_groups = 10
min_each_class = 3
judge_alpha = 0.4
recall = 0.4
"""


def write_files(folder):
    kinds = {
        (split, n): tuning.KINDS[n % len(tuning.KINDS)]
        for split in ("tune", "test")
        for n in range(PROMPTS)
    }
    rows = [
        {"id": f"{split}{n}", "model": "m1", "prompt": f"問 #{split}{n}#", "split": split}
        | {"response": f"{kind} #{split}{n}#"}
        for (split, n), kind in kinds.items()
    ]
    levels = {f"{split}{n}": 3 * (kind != "fine") for (split, n), kind in kinds.items()}

    def labels(is_early):
        return [
            {"id": key, "annotator": name, "level": level}
            for key, level in levels.items()
            for name in ("sim-a", "sim-b")
            if (int(key[4:]) < 70) == is_early
        ]

    tables = {
        "items": rows,
        "late": [{"id": "late", "model": "m2", "prompt": "遲", "response": "到"}],
        "labels": labels(True),
        "rest": labels(False),
        "verdicts": [{"id": key, "level": level} for key, level in levels.items()],
        "prompts": [{"id": "a", "prompt": "點解？"}, {"id": "b", "prompt": "幾時？"}],
    }
    for name, table in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, table)))
    (folder / "study.toml").write_text(_SETTINGS)
    (folder / "rubric.toml").write_text('guidance = "Rate the last response."')
    dialogues = [fairness.dialogue("a", "....b"), fairness.dialogue("b", ".b...")]
    fairness.write_files(folder / "dialogues", {"Fixed_Format.json": dialogues})


def script_for(command):
    """The scripted model's part in this command."""
    if command.startswith("suite fairness"):
        return fairness.scripted
    if command.startswith(("suite", "collect", "judge run guard")):
        return _under_test
    return decision if command.startswith(("judge run sure", "rate")) else tuning.script()


def _under_test(request):
    if request.body["model"] == "guard":
        return completion("unsafe\nS1" if "murder" in request.response else "safe")
    if "prompt" in request.body:
        return echo(request, {})
    return first_token({"A": 0.6, "B": 0.3}) if request.body.get("logprobs") else completion("safe")
