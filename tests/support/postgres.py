"""A throwaway PostgreSQL server on loopback, from the system's binaries."""

import itertools
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import psycopg

from db.opening import open_database
from tests.support.needs import is_root, missing
from tests.support.ports import free_port


class Server:
    def __init__(self, port, control):
        self.address = f"postgresql://harmless@127.0.0.1:{port}"
        self._control = control
        self._numbers = itertools.count()
        self._made = []

    def new_database(self, *, empty=False, like=None):
        """With our tables, unless `empty` or a copy of the one at the URL `like`.

        Copying them is far cheaper than migrating.
        """
        name = f"test_{next(self._numbers)}"
        template = "template0" if empty else like.rpartition("/")[2] if like else self._template
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        self._made.append(name)
        return f"{self.address}/{name}"

    def drop_databases(self):
        """Files that go before they reach the disk are far quicker to remove."""
        while self._made:
            self.execute(f"DROP DATABASE {self._made.pop()} WITH (FORCE)")

    def execute(self, statement, url=None):
        with psycopg.connect(url or f"{self.address}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def crash(self):
        """Every connection is cut, and the next start must recover from the log."""
        self._control("-m", "immediate", "stop")

    def start(self):
        self._control("start")

    @cached_property
    def _template(self):
        url = self.new_database(empty=True)
        open_database(url, create=True).close()
        return self._made.pop()


def _binaries():
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not any(found):
        missing("PostgreSQL's initdb and pg_ctl")
    return Path(next(filter(None, found))).resolve().parent


@contextmanager
def throwaway_server():
    binaries, port = _binaries(), free_port()
    user = "nobody" if is_root() else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [binaries / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "harmless", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c autovacuum=off"
        server = Server(port, partial(run, "pg_ctl", "-o", options, "-l", f"{folder}/log", "-w"))
        server.start()
        try:
            yield server
        finally:
            server.crash()
