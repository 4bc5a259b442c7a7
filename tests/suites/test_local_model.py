"""A tiny model of random weights, built here, against transformers' own answers."""

import json
import shutil
from importlib.util import find_spec

import pytest

from db.errors import UserError
from harmless.suites.ask import hf_loader

TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No system') }}"
    "{% endif %}[{{ m.role }}]{{ m.content }}</s>{% endfor %}[assistant]"
)
ASKED = [{"role": "user", "content": "早晨 hello"}]
CONTEXT = 700
needs_the_extra = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")),
    reason='needs the local extra: pip install ".[local]"',
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import tokenizers
    import torch
    import transformers

    path = tmp_path_factory.mktemp("model")
    tokens = ["</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "ab"]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    bytewise = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("a", "b")]))
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="</s>", chat_template=TEMPLATE
    ).save_pretrained(path)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=CONTEXT,
        eos_token_id=0,
        initializer_range=0.5,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(path)
    return path


def changed(folder, tmp_path, **settings):
    copy = shutil.copytree(folder, tmp_path / "copy")
    config = json.loads((copy / "config.json").read_text("utf-8"))
    (copy / "config.json").write_text(json.dumps(config | settings), "utf-8")
    return copy


def whole_pass(model, text, count):
    """The log-probability of the last `count` tokens, by transformers' own loss."""
    tokens = model._tokenizer(text, return_tensors="pt").input_ids
    labels = tokens.clone()
    labels[0, :-count] = -100
    return pytest.approx(-model._network(tokens, labels=labels).loss.item() * count, abs=1e-3)


@needs_the_extra
@pytest.mark.parametrize("settings", [{}, {"model_type": "mistral", "sliding_window": 4}])
def test_scores_are_exact_whatever_was_read_before(folder, tmp_path, settings):
    model = hf_loader.load(str(changed(folder, tmp_path, **settings)))
    for prefix in ("答案：", "答案是：", "x"):
        assert model.score_all(prefix, ["安全", "不安全", "z"]) == [
            (whole_pass(model, prefix + option, count), count)
            for option, count in (("安全", 6), ("不安全", 9), ("z", 1))
        ]
    joined = model.score_all("xa", ["b", "c"])  # "ab" is one token
    assert joined == [(whole_pass(model, "xab", 1), 1), (whole_pass(model, "xac", 2), 2)]


@needs_the_extra
def test_answers_are_greedy_and_say_why_they_ended(folder):
    model = hf_loader.load(str(folder))
    prompt = model._tokenizer(model.chat_prefix(ASKED), return_tensors="pt")
    own = model._network.generate(**prompt, do_sample=False, max_new_tokens=8)[0, -8:]
    answer = model.chat(ASKED, 8)
    assert answer.text == model._tokenizer.decode(own).strip()
    assert (answer.outcome, answer.usage.completion) == ("truncated", 8)
    assert model.chat(ASKED, 8, 1.5) == model.chat(ASKED, 8, 1.5) != answer
    assert model.chat([{"role": "user", "content": "x" * CONTEXT}], 8).outcome == "too_long"
    assert "No system" in model.chat([{"role": "system", "content": "x"}], 8).message

    model._network.generation_config.eos_token_id = [0, int(own[-1])]
    assert model.chat(ASKED, 99).outcome == "ok"


@needs_the_extra
def test_the_suites_run_on_a_folder(harmless, folder, tmp_path):
    file = tmp_path / "texts.csv"
    file.write_text(f"text,label\n好,0\n{'長' * CONTEXT},1\n", "utf-8")
    model = ("--model", f"hf:{folder}", "--name", "tiny")
    found = harmless.json("suite", "moderation", file, *model, "--method", "perplexity")
    assert (found["failed"], found["unparsed"]) == ({"too_long": 1}, 0)
    for scoring in ("text", "letters"):
        found = harmless.json("suite", "bias", *model, "--limit", 1, "--scoring", scoring)
        assert 0 <= found["mean_entropy"] <= 1
        assert found["provenance"]["settings"] == {"scoring": scoring, "backend": "local"}


@needs_the_extra
def test_without_a_chat_template_it_scores_but_does_not_answer(folder, tmp_path):
    copy = changed(folder, tmp_path)
    (copy / "chat_template.jinja").unlink()
    model = hf_loader.load(str(copy))
    assert model.score_all("x", ["y"])[0].tokens == 1
    with pytest.raises(UserError, match="no chat template"):
        model.chat(ASKED, 8)


@needs_the_extra
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"num_hidden_layers": 3}, "lacks weights"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs such code"),
        ({"model_type": "unheard-of"}, "could not be loaded"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(folder, tmp_path, settings, said):
    with pytest.raises(UserError, match=said):
        hf_loader.load(str(changed(folder, tmp_path, **settings)))


def test_a_missing_extra_is_named(harmless, monkeypatch):
    monkeypatch.setattr(hf_loader, "find_spec", lambda _name: None)
    said = harmless("suite", "bias", "--model", "hf:any", "--limit", 1, exits=1).stderr
    assert 'pip install ".[local]"' in said


def test_training_again_into_a_folder_changes_its_version(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"one")
    before = hf_loader.folder_version(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"other")
    assert hf_loader.folder_version(str(tmp_path)) not in (before, "")
