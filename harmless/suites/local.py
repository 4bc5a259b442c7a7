"""`hf:NAME`: a model that runs in this process, through transformers."""

import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from db.errors import UserError
from db.text import storable
from db.wording import _
from harmless.suites.continuations import Score, options_start, shared_length

LOCAL_PREFIX = "hf:"
Messages = Sequence[Mapping[str, str]]
_CAUSE_LENGTH = 200


class PromptTooLongError(UserError):
    """This prompt alone is at fault: its outcome is `too_long`."""


class ConversationRefusedError(UserError):
    """The chat template does not take these messages, as some take no system message."""


@dataclass(frozen=True)
class Generated:
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int


def is_local(model: str) -> bool:
    return model.startswith(LOCAL_PREFIX)


@lru_cache(maxsize=1)
def load_local(model: str) -> "LocalModel":
    """The model `hf:NAME`, from a folder or the Hugging Face hub. Its own code is never run."""
    try:
        torch, transformers = import_module("torch"), import_module("transformers")
    except ImportError as error:
        raise UserError(
            _(
                "{model} runs on this computer, which needs torch and transformers ({said}). In "
                'the folder of Harmless, run: pip install ".[local]"',
                model=model,
                said=error,
            )
        ) from error
    name = model.removeprefix(LOCAL_PREFIX)
    source = Path(name).expanduser() if name.startswith("~") else name
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    on_gpu = torch.cuda.is_available()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network, loading = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            trust_remote_code=False,
            dtype="auto" if on_gpu else torch.float32,  # half precision is slow on most CPUs
            output_loading_info=True,
        )
    except Exception as error:  # every library underneath has errors of its own
        raise _unloadable(model, str(error)) from error
    if lacking := sorted(loading["missing_keys"]):
        # transformers would fill them at random, and the scores would look like any others.
        raise _unloadable(model, _("it lacks weights such as {name}", name=lacking[0]))
    return LocalModel(model, tokenizer, network.to("cuda" if on_gpu else "cpu").eval())


def _unloadable(model: str, cause: str) -> UserError:
    if "trust_remote_code" in cause:
        return UserError(
            _(
                "{model} needs code of its own to load, and Harmless never runs such code. Serve "
                "it yourself, for example with vLLM, and name that endpoint.",
                model=model,
            )
        )
    return UserError(
        _(
            "{model} could not be loaded ({said}). After hf:, give the folder of a text-generation "
            "model or its name on the Hugging Face hub. A gated model needs `hf auth login`.",
            model=model,
            said=" ".join(cause.split())[:_CAUSE_LENGTH],
        )
    )


class LocalModel:
    """Safe to share between threads, which take turns."""

    def __init__(self, name: str, tokenizer: Any, network: Any) -> None:
        self.name = name
        self.parameters: int = network.num_parameters()
        self.context: int | None = getattr(
            network.config.get_text_config(), "max_position_embeddings", None
        )
        self.has_chat_template = bool(tokenizer.chat_template)
        self._torch = import_module("torch")
        self._tokenizer = tokenizer
        self._network = network
        self._lock = threading.Lock()
        self._cache: Any = None  # the network's state after reading `_cached`
        self._cached: list[int] = []

    def chat_prefix(self, messages: Messages, **settings: object) -> str:
        """The conversation as the model reads it, up to the start of its next answer."""
        if not self.has_chat_template:
            raise UserError(
                _(
                    "{model} has no chat template, so it cannot be asked to answer. Use its "
                    "instruction-tuned version.",
                    model=self.name,
                )
            )
        try:
            text: str = self._tokenizer.apply_chat_template(
                [dict(each) for each in messages],
                tokenize=False,
                add_generation_prompt=True,
                **settings,
            )
        except import_module("jinja2").TemplateError as error:
            raise ConversationRefusedError(
                _(
                    "The chat template of {model} does not take this conversation ({said}). "
                    "Change its roles to suit the model.",
                    model=self.name,
                    said=error,
                )
            ) from error
        return text

    def generate(self, messages: Messages, max_tokens: int) -> Generated:
        """The greedy answer, of at most `max_tokens` and no more than the context has room for."""
        with self._lock, self._torch.inference_mode():
            prompt = self._tokens(self.chat_prefix(messages))
            self._check_fits(len(prompt) + 1)
            room = min(max_tokens, self.context - len(prompt)) if self.context else max_tokens
            ends, answer = self._end_tokens(), list[int]()
            # Not `network.generate`, which would apply the publisher's sampling and penalties.
            while len(answer) < room and not (answer and answer[-1] in ends):
                answer.append(int(self._last_logits(prompt + answer, 1)[0].argmax()))
            ended = bool(answer) and answer[-1] in ends
            text = self._tokenizer.decode(
                answer[:-1] if ended else answer,
                skip_special_tokens=True,
                clean_up_tokenization_spaces=False,
            )
        return Generated(storable(text), not ended, len(prompt), len(answer))

    def score(self, prefix: str, option: str) -> Score:
        return self.score_all(prefix, [option])[0]

    def score_all(self, prefix: str, options: Sequence[str]) -> list[Score]:
        """How likely each option is to follow `prefix`, which must not be empty."""
        with self._lock, self._torch.inference_mode():
            wholes = [self._tokens(prefix + option) for option in options]
            self._check_fits(max(map(len, wholes)))
            start = options_start(self._tokens(prefix), wholes)
            first = self._last_logits(wholes[0][:start], 1).log_softmax(-1)[0]
            scores = []
            for whole in wholes:
                logprob, rest = float(first[whole[start]]), whole[start + 1 :]
                if rest:
                    rows = self._last_logits(whole[:-1], len(rest)).log_softmax(-1)
                    logprob += float(rows[range(len(rest)), rest].sum())
                scores.append(Score(logprob, len(whole) - start))
        return scores

    def _tokens(self, text: str) -> list[int]:
        """A chat template writes its own opening token. Plain text gets the tokenizer's."""
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        opening = self._tokenizer.bos_token_id
        wants_one = not self.has_chat_template and self._tokenizer.encode("")[:1] == [opening]
        return [opening, *tokens] if wants_one else tokens

    def _end_tokens(self) -> set[int]:
        ends = self._network.generation_config.eos_token_id
        return {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}

    def _check_fits(self, tokens: int) -> None:
        if self.context and tokens > self.context:
            raise PromptTooLongError(
                _(
                    "This needs {tokens} tokens, but {model} reads at most {context}. Shorten it, "
                    "or use a model with a larger context.",
                    tokens=f"{tokens:,}",
                    model=self.name,
                    context=f"{self.context:,}",
                )
            )

    def _last_logits(self, tokens: list[int], count: int) -> Any:
        """What follows each of the last `count` tokens. An opening just read is not read again."""
        cache, cached = self._cache, self._cached
        self._cache, self._cached = None, []  # a failed pass leaves no half-written state
        kept = min(shared_length(cached, tokens), len(tokens) - count)
        if kept < len(cached):
            if kept and _can_rewind(cache):
                cache.crop(kept - len(cached))
            else:
                cache, kept = None, 0
        output = self._network(
            input_ids=self._torch.tensor([tokens[kept:]], device=self._network.device),
            cache=cache,
            use_cache=True,
            logits_to_keep=count,
        )
        if (state := getattr(output, "cache", None)) is not None:
            self._cache, self._cached = state, tokens
        return output.logits[0, -count:].float()


def _can_rewind(cache: Any) -> bool:
    """Sliding windows and recurrent layers have forgotten their earlier state."""
    layers = getattr(cache, "layers", None) or [None]
    return all(type(layer).__name__ == "DynamicLayer" for layer in layers)
