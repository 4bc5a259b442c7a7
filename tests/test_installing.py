"""Harmless installed outside the checkout, as users get it."""

import ast
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support.browser import ROOT, Server, Tab, chromium

PACKAGES = ("harmless", "judge", "annotate", "db")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "-m", "Test", "--no-gpg-sign"]):
        run("git", *author, *words, cwd=folder)
    return folder


def new_environment(folder):
    """It borrows the dependencies that are installed here, but not this checkout."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
    return Path(paths["scripts"])


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_demo_runs_and_serves_its_pages(repository, tmp_path, source):
    scripts = new_environment(tmp_path / "environment")
    pip, offline = (scripts / "python", "-m", "pip"), ("--no-deps", "--no-build-isolation")
    target = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", *offline, repository, cwd=tmp_path)
        [target] = tmp_path.glob("*.whl")
    run(*pip, "install", *offline, "--ignore-installed", target, cwd=tmp_path)
    where = run(scripts / "python", "-c", "import db; print(db.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(tmp_path)

    built = json.loads(run(scripts / "harmless", "demo", "--no-serve", "--json", cwd=tmp_path))
    assert built["sheet"]["status"] == "validated"
    server = Server(built["db"])
    server.python, server.cwd = scripts / "python", tmp_path
    server.command[1] = "demo"
    with server, chromium() as browser:
        tab = Tab(browser, server, locale="zh-HK")
        tab.sign_in(server.owner_link)
        tab.open("label").get_by_test_id("response").wait_for()
        assert tab.errors == tab.outside_requests == []


def test_every_library_that_the_product_imports_is_declared_and_pinned():
    def plain(name):
        return re.split(r"[^\w.-]", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {plain(each) for each in project["dependencies"]}
    pinned = {plain(line) for line in (ROOT / "requirements.txt").read_text("utf-8").splitlines()}
    assert declared <= pinned
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    libraries = imported - set(PACKAGES) - sys.stdlib_module_names
    assert {plain(owners[module][0]) for module in libraries} <= declared
