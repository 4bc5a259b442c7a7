"""Running commands as a user does, but in this process, which is much quicker."""

import json
from functools import cache

from typer import testing

from harmless.cli.main import app

# Typer would build the whole tree of commands anew for each call, which takes longer than most.
testing._get_command = cache(testing._get_command)


class Harmless:
    def __init__(self, db):
        self.db = str(db)

    def __call__(self, *arguments, exits=0):
        words = [str(argument) for argument in arguments]
        result = testing.CliRunner().invoke(app, ["--db", self.db, *words], catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    def json(self, *arguments, exits=0):
        return json.loads(self(*arguments, "--json", exits=exits).stdout)
