"""`hf:NAME`: loading a model that runs in this process, through transformers."""

import hashlib
import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from db.errors import UserError
from db.i18n import _
from harmless.suites.ask.hf_model import LocalModel

_LIBRARIES = ("torch", "transformers", "jinja2")
_CAUSE_LENGTH = 200


def check_installed() -> None:
    if lacking := [name for name in _LIBRARIES if not find_spec(name)]:
        raise UserError(
            _(
                "An hf: model runs on this computer, which lacks {libraries}. In the folder of "
                'Harmless, run: pip install ".[local]"',
                libraries=", ".join(lacking),
            )
        )


def folder_version(name: str) -> str:
    """It changes when a model is trained again into the same folder. Empty for a hub's name."""
    if not (folder := _folder(name)):
        return ""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    facts = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:40]


def load(name: str) -> LocalModel:
    """The model in the folder `name`, else on the Hugging Face hub. Its own code is never run."""
    check_installed()
    return _load(name, folder_version(name))


@lru_cache(maxsize=1)
def _load(name: str, version: str) -> LocalModel:
    torch, transformers = import_module("torch"), import_module("transformers")
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    source, on_gpu = _folder(name) or name, torch.cuda.is_available()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network, loading = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            trust_remote_code=False,
            dtype="auto" if on_gpu else torch.float32,  # half precision is slow on most CPUs
            output_loading_info=True,
        )
        network.to("cuda" if on_gpu else "cpu").eval()
        if not version:  # the hub's cache names each snapshot's folder by its commit
            config = transformers.utils.cached_file(name, "config.json", local_files_only=True)
            version = Path(config).parent.name
    except Exception as error:  # every library underneath has errors of its own
        raise _unloadable(name, str(error)) from error
    if lacking := sorted(loading["missing_keys"]):
        # transformers would fill them at random, and the scores would look like any others.
        raise _unloadable(name, _("it lacks weights such as {name}", name=lacking[0]))
    return LocalModel(f"hf:{name}", version, tokenizer, network)


def _folder(name: str) -> Path | None:
    path = Path.home() / name[2:] if name.startswith("~/") else Path(name)
    return path if name and path.is_dir() else None


def _unloadable(name: str, cause: str) -> UserError:
    if "trust_remote_code" in cause:
        return UserError(
            _(
                "hf:{name} needs code of its own to load, and Harmless never runs such code. "
                "Serve it yourself, for example with vLLM, and name that endpoint.",
                name=name,
            )
        )
    return UserError(
        _(
            "hf:{name} could not be loaded ({said}). After hf:, give the folder of a "
            "text-generation model or its name on the Hugging Face hub. A gated model needs "
            "`hf auth login`.",
            name=name,
            said=" ".join(cause.split())[:_CAUSE_LENGTH],
        )
    )
