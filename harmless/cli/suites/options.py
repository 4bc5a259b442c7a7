"""The options of the commands that ask a model under test."""

from typing import Annotated

import typer

Model = Annotated[
    str, typer.Option(metavar="M", help="A model at --endpoint, or hf:NAME to run one locally.")
]
Endpoint = Annotated[str, typer.Option(metavar="E", help="As in `harmless endpoint list`.")]
Name = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What to call the model. Default: --model.")
]
Size = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="Its parameters, such as 7B. Default: read from its name."),
]
RetryFailed = Annotated[
    bool, typer.Option("--retry-failed", help="Ask again wherever there was no answer.")
]
Extra = Annotated[str, typer.Option(metavar="JSON", help="More settings for each request.")]
MaxTokens = Annotated[int, typer.Option(metavar="N", min=1, help="The longest answer.")]
Temperature = Annotated[float, typer.Option(metavar="T", help="From 0 to 2.")]
SkipInvalid = Annotated[
    bool, typer.Option("--skip-invalid", help="Use the good rows even if some are bad.")
]
System = Annotated[str, typer.Option(metavar="TEXT", help="A system message. Default: none.")]
