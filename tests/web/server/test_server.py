import json
import os
import signal
import socket
import subprocess
import sys
import tomllib

import ifaddr
import pytest

from annotate.study.signin import invite
from annotate.study.studies import open_study
from db.opening import open_database
from harmless.web.server.addresses import served_addresses
from harmless.web.server.app import OPTIONS_FILE
from tests.support.browser import PATIENCE, PUBLIC_URL, ROOT, Server
from tests.support.http_client import Client
from tests.support.ports import free_port

# Loaded into the server's process. It reports, and stops, any step towards another host.
WATCHMAN = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host != "127.0.0.1":
        print("CALLED OUT", event, host, flush=True)
        raise OSError("stopped by the test")

sys.addaudithook(watch)
print("WATCHING", flush=True)
"""


def test_the_command_and_streamlit_run_have_the_same_options():
    options = tomllib.loads(OPTIONS_FILE.read_text(encoding="utf-8"))

    assert options == tomllib.loads((ROOT / ".streamlit/config.toml").read_text(encoding="utf-8"))
    assert options["server"]["address"] == "127.0.0.1"


@pytest.mark.parametrize("launcher", ["harmless", "streamlit"])
def test_either_launcher_creates_the_study_prints_a_link_and_calls_nobody(tmp_path, launcher):
    (tmp_path / "sitecustomize.py").write_text(WATCHMAN, encoding="utf-8")
    server = Server(tmp_path / "new" / "harmless.db", "試驗", {"PYTHONPATH": str(tmp_path)})
    if launcher == "streamlit":
        server.command = ["streamlit", "run", "streamlit_app.py", f"--server.port={server.port}"]
    with server:
        owner = Client(server)
        assert server.owner_link.startswith(f"{server.url}/join/")
        assert owner.ask("POST", server.owner_link).status == 303
        assert owner.ask("GET", "/").status == 200
        assert owner.can_open_websocket(Origin=server.url)
        assert not owner.can_open_websocket(Origin="https://elsewhere.example")
        output = server.output

    assert "WATCHING" in output
    assert "CALLED OUT" not in output
    database = open_database(tmp_path / "new" / "harmless.db")
    assert invite(open_study(database, "試驗"), "amy", at_console=True).startswith(server.url)
    database.close()


def test_links_use_the_public_address_when_there_is_one(lasting_server):
    assert lasting_server.owner_link.startswith(f"{PUBLIC_URL}/join/")


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process")
def test_json_is_one_value_and_ctrl_c_ends_the_server_quietly(db):
    server = Server(db.path)
    server.command.append("--json")
    with server:
        Client(server).ask("GET", "/_stcore/health")
        server.process.send_signal(signal.SIGINT)

        assert server.process.wait(PATIENCE) == 0
        assert json.loads(server.output)["link"] == server.owner_link


def test_a_busy_port_gets_a_message_with_the_way_out(harmless):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = harmless("serve", "--no-browser", "--port", port, exits=1)

    assert f"port {port}: another program" in result.stderr
    assert "--port" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["harmless", "serve", "--no-browser", "--port"],
        ["streamlit", "run", "streamlit_app.py", "--server.port"],
    ],
    ids=["harmless", "streamlit"],
)
def test_a_file_that_is_no_database_gets_a_message_and_no_traceback(tmp_path, command):
    (tmp_path / "notes.db").write_text("These are not the rows you want.\n" * 9, encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", *command, str(free_port())],
        cwd=ROOT,
        env=os.environ | {"HARMLESS_DB": str(tmp_path / "notes.db")},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )

    assert result.returncode == 1
    assert "notes.db could not be used" in result.stderr
    assert "Traceback" not in result.stderr


def test_serving_to_all_gives_links_on_the_local_network_read_from_the_adapters(monkeypatch):
    def adapter(name, *ips):
        return ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name) for ip in ips])

    adapters = [
        adapter("lo", "127.0.0.1"),
        adapter("Hyper-V Virtual Ethernet Adapter", "172.20.0.1"),
        adapter("en1", "169.254.3.4"),
        adapter("en0", ("fe80::1", 0, 4), "192.168.1.20"),
    ]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    found = served_addresses("0.0.0.0", 8501)
    assert found == ["http://192.168.1.20:8501", "http://172.20.0.1:8501"]

    del adapters[1:]
    assert served_addresses("0.0.0.0", 8501) == ["http://127.0.0.1:8501"]
    assert served_addresses("::1", 80) == ["http://[::1]:80"]
