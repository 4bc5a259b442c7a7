"""A loaded transformers model: it answers a conversation, and scores options exactly."""

import zlib
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from db.errors import UserError
from db.i18n import _
from db.tables.judging import Outcome
from db.text import sanitise_text
from harmless.suites.ask.answers import ModelAnswer
from harmless.suites.ask.continuations import OptionScore, options_start, shared_length
from judge.client.responses import Usage
from judge.kinds.parse_verdict import split_reasoning

Messages = Sequence[Mapping[str, str]]


class PromptTooLongError(UserError):
    """This prompt alone is at fault: its outcome is `too_long`."""


class ConversationRefusedError(UserError):
    """The chat template does not take these messages, as some take no system message."""


class LocalModel:
    """For one thread at a time."""

    def __init__(self, name: str, version: str, tokenizer: Any, network: Any) -> None:
        self.name, self.version = name, version
        count = network.num_parameters()
        self.size = f"{count / 1e9:.1f}B" if count >= 1e9 else f"{count / 1e6:.3g}M"
        self.context: int | None = getattr(
            network.config.get_text_config(), "max_position_embeddings", None
        )
        self.has_chat_template = bool(tokenizer.chat_template)
        self._torch = import_module("torch")
        self._tokenizer = tokenizer
        self._network = network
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
        turns = [dict(each) for each in messages]
        try:
            text: str = self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, **settings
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

    def chat(self, messages: Messages, max_tokens: int, temperature: float = 0.0) -> ModelAnswer:
        """The greedy answer, or above temperature 0 a sample that the prompt seeds."""
        try:
            prefix = self.chat_prefix(messages)
            prompt = self._tokens(prefix)
            self._check_fits(len(prompt) + 1)
        except PromptTooLongError as error:
            return ModelAnswer(Outcome.TOO_LONG, message=str(error))
        except ConversationRefusedError as error:
            return ModelAnswer(Outcome.ERROR, message=str(error))
        room = min(max_tokens, self.context - len(prompt)) if self.context else max_tokens
        written, ended = self._write(prompt, room, temperature, zlib.crc32(prefix.encode()))
        whole = self._tokenizer.decode(
            written, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        opened = "<think>" if prefix.rstrip().endswith("<think>") else ""
        reasoning, text = split_reasoning(opened + sanitise_text(whole))
        text = (text or "").strip()
        outcome = (Outcome.OK if text else Outcome.INVALID) if ended else Outcome.TRUNCATED
        usage = Usage(len(prompt), len(written) + ended)
        return ModelAnswer(outcome, text, reasoning=reasoning, usage=usage)

    def score_all(self, prefix: str, options: Sequence[str]) -> list[OptionScore]:
        """How likely each option is to follow `prefix`, which must not be empty."""
        wholes = [self._tokens(prefix + option) for option in options]
        self._check_fits(max(map(len, wholes)))
        start = options_start(self._tokens(prefix), wholes)
        first = self._last_logits(wholes[0][:start], 1).log_softmax(-1)[0]
        scores = []
        for whole in wholes:
            logprob, rest = float(first[whole[start]]), whole[start + 1 :]
            if rest:
                rows = self._last_logits(whole[:-1], len(rest)).log_softmax(-1)
                logprob += float(rows[list(range(len(rest))), rest].sum())
            scores.append(OptionScore(logprob, len(whole) - start))
        return scores

    def _write(
        self, prompt: list[int], room: int, temperature: float, seed: int
    ) -> tuple[list[int], bool]:
        """Not `network.generate`, which would add the publisher's own sampling and penalties."""
        named = self._network.generation_config.eos_token_id
        ends = {*(named if isinstance(named, list) else [named]), self._tokenizer.eos_token_id}
        chance = self._torch.Generator().manual_seed(seed)
        written: list[int] = []
        while len(written) < room:
            logits = self._last_logits(prompt + written, 1)[0]
            if temperature:
                token = int((logits / temperature).softmax(-1).multinomial(1, generator=chance))
            else:
                token = int(logits.argmax())
            if token in ends:
                return written, True
            written.append(token)
        return written, False

    def _tokens(self, text: str) -> list[int]:
        """A chat template writes its own opening token. Plain text gets the tokenizer's."""
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        opening = self._tokenizer.bos_token_id
        wants_one = not self.has_chat_template and self._tokenizer.encode("")[:1] == [opening]
        return [opening, *tokens] if wants_one else tokens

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
        with self._torch.inference_mode():
            if kept < len(cached):
                if kept and _can_rewind(cache):
                    cache.crop(kept - len(cached))
                else:
                    cache, kept = None, 0
            unread = self._torch.tensor([tokens[kept:]], device=self._network.device)
            output = self._network(unread, cache=cache, use_cache=True, logits_to_keep=count)
        if (state := getattr(output, "cache", None)) is not None:
            self._cache, self._cached = state, tokens
        return output.logits[0, -count:].float().cpu()


def _can_rewind(cache: Any) -> bool:
    """Sliding windows and recurrent layers have forgotten their earlier state."""
    layers = getattr(cache, "layers", None) or [None]
    return all(type(layer).__name__ == "DynamicLayer" for layer in layers)
