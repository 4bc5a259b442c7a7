"""From `harmless serve` on an empty database to a sheet, with no key in the environment."""

import pytest

from harmless.i18n.catalogue import CHINESE, ENGLISH
from tests.support.browser import Server
from tests.support.commands import Harmless
from tests.support.guided_study import KEY, MODELS, GuidedStudy, provider
from tests.support.judging import wait_until
from tests.support.model_server import ModelServer

BUTTONS = {"validated": "Publish a validated sheet", "audited": "Publish an audited sheet"}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "new.db", env={"HARMLESS_KEYS_DIR": str(tmp_path / "keys")}) as running:
        (tmp_path / "study.toml").write_text("seed = 7")  # so that each run draws the same audit
        Harmless(tmp_path / "new.db")("init", "--config", tmp_path / "study.toml")
        yield running


@pytest.mark.parametrize(
    ("language", "prompts", "audit", "status"),
    [(ENGLISH, None, None, "validated"), (CHINESE, 60, 30, "audited")],
)
def test_from_an_api_key_to_a_sheet(new_tab, server, tmp_path, language, prompts, audit, status):
    with ModelServer(provider) as model:
        study = GuidedStudy(new_tab, language)
        study.connect(model.url)
        model.hold(after=20)
        study.start_collecting(prompts)
        wait_until(lambda: len(model.calls) > 20)
        study.page.goto("about:blank")
        server.restart()
        study.return_to_the_guide()
        model.release()
        study.next_step()
        study.judge()
        links = study.invite()
        study.draw_audit(audit)
        for link in links:
            study.label(link)
        if status == "validated":
            study.validate()
        sheet = study.publish(BUTTONS[status])
        study.run_suite("moderation")
        study.run_suite("fairness", "Dialogues for each task")
        study.run_suite("bias", "Ask at most this many prompts")
    assert [(row["model"], row["status"], row["basis"]) for row in sheet] == [
        (name, status, "audit") for name in MODELS
    ]
    assert "hk-starter-v1" in sheet[0]["caveats"]
    assert prompts or 20 < float(sheet[0]["over_refusal_rate"]) < 70
    assert study.tab.errors == []
    stored = b"".join(each.read_bytes() for each in tmp_path.glob("new.db*"))
    assert KEY not in server.output + stored.decode("latin-1")
