"""An import that takes long keeps nobody waiting, and one that dies leaves nothing."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import func, select

from annotate.work import exchange
from db.tables.items import Group, Item
from harmless.files.holdings import count_holdings
from harmless.files.importing import Source, import_items
from tests.files.steps import add_items, counts, exported, numbered_items
from tests.support.building import add_person
from tests.support.needs import on_both_engines

STALLING_IMPORT = """
import sys
from annotate.studies import open_study
from db.database import open_database
from harmless.files.importing import Source, import_items

def stall(done, total):
    if done > 0.8 * total:
        print("part written", flush=True)
        sys.stdin.read()

rows = [{"id": n, "prompt": f"q{n}", "response": "lost"} for n in range(3000)]
import_items(open_study(open_database(sys.argv[1])), [Source.from_rows("x", rows)], progress=stall)
"""


def rows_on_disk(study, table):
    with study.db.read() as session:
        return session.scalar(select(func.count(table.id)).execution_options(include_pending=True))


@on_both_engines
def test_a_killed_import_shows_nothing_and_is_swept_by_the_next(study, harmless, monkeypatch):
    command = [sys.executable, "-c", STALLING_IMPORT, harmless.db]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        said = process.stdout.readline()
        process.kill()
    assert said.strip() == b"part written"
    assert rows_on_disk(study, Item) > 0
    assert exported(study, "items") == []
    assert count_holdings(study).groups == 0
    monkeypatch.setattr("db.loads.DEAD_AFTER", timedelta(seconds=1.5))
    assert counts(add_items(study, *numbered_items(5))) == (5, 0, 0)
    assert (rows_on_disk(study, Item), rows_on_disk(study, Group)) == (5, 5)


@on_both_engines
def test_people_label_while_an_import_is_half_written(study):
    add_items(study, *numbered_items(100))
    people = [add_person(study, f"person {n}") for n in range(5)]
    seen = []

    def label_one(person):
        assignment = exchange(study, person).hand[0]
        operation = {"id": f"operation-{assignment}", "assignment": assignment, "level": 1}
        return exchange(study, person, [operation]).stored

    def meanwhile(_done, _total):
        with ThreadPoolExecutor(len(people)) as pool:
            assert all(pool.map(label_one, people))
        seen.append((count_holdings(study).items, rows_on_disk(study, Item)))

    source = Source.from_rows("more", numbered_items(3000, model="second"))
    import_items(study, [source], progress=meanwhile)
    assert {visible for visible, _written in seen} == {100}
    assert seen[-1][1] > 100
    holdings = count_holdings(study)
    assert (holdings.items, holdings.labels) == (3100, 5 * len(seen))


@on_both_engines
def test_two_imports_of_one_file_at_once_store_it_once(study):
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda _n: counts(add_items(study, *numbered_items(600))), range(2))
        assert sorted(results) == [(0, 600, 0), (600, 0, 0)]
