"""The web server's guards, on loopback. The robot behind it only notes what reaches it."""

import http.client
import json
import re
import socket
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros import console
from follower_ros.console.app import ACTIONS, MAX_BODY_BYTES
from follower_ros.console.server import Server
from follower_ros.console.settings import ConsoleSettings
from follower_ros.console.state import LiveState
from follower_ros.errors import InvalidInput, NotFound, Unavailable

TOKEN = "sixteen letters or more"
STATIC = Path(console.__file__).parent / "static"
UNDO = {"operation_id": ""}


class Site:
    def __init__(self, **settings):
        self.acts = []
        self.server = Server(
            self, LiveState("/a"), ConsoleSettings(**{"console_port": 0, **settings})
        )
        self.port = urlsplit(self.server.url).port

    def close(self):
        self.server.close()

    def act(self, action, arguments):
        self.acts.append(action)
        return {}

    def picture(self, encounter_id, view):
        raise NotFound("No such picture.")

    def send(self, path, body=None, **headers):
        body = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="module")
def locked():
    with closing(Site(console_token=TOKEN, console_hosts="Robot.example, other.example")) as site:
        yield site


def test_the_default_is_loopback(site):
    assert site.server.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"console_address": "0.0.0.0"}, "console_token must be set"),
        ({"console_address": "::"}, "console_token must be set"),
        ({"console_address": "192.0.2.1"}, "console_token must be set"),
        ({"console_hosts": "robot.example"}, "console_token must be set"),
        ({"console_address": "0.0.0.0", "console_token": "short"}, "at least 16"),
        ({"console_address": "robot"}, "IP address"),
    ],
)
def test_settings_that_would_open_it_to_others_without_a_token_are_refused(settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        ConsoleSettings(**settings)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8470"])
def test_loopback_names_are_served_on_any_port_as_an_ssh_tunnel_needs(site, host):
    assert site.send("/api/undo", UNDO, Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "localhost@other.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_can_neither_read_nor_act(site, headers):
    site.acts.clear()
    assert site.send("/api/state", **headers).status == 403
    assert site.send("/api/undo", UNDO, **headers).status == 403
    assert not site.acts


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/api/undo", UNDO, {"Content_Type": "text/plain"}, 415),
        ("/api/undo", None, {}, 404),
        ("/api/close", {}, {}, 404),
        ("/api/undo", b"{", {}, 400),
        ("/api/undo", b"[" * 50_000, {}, 400),
        ("/api/undo", {"operation_id": 1}, {}, 400),
        ("/api/undo", {"operation_id": "x" * MAX_BODY_BYTES}, {}, 413),
        ("/api/frame?after=soon", None, {}, 400),
        ("/api/pictures/gone/0", None, {}, 404),
        ("/%2e%2e/settings.py", None, {}, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_sentence_and_never_reaches_the_robot(
    site, path, body, headers, status
):
    site.acts.clear()
    response = site.send(path, body, **headers)
    assert (response.status, site.acts) == (status, [])
    assert json.loads(response.body)["message"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4
)


@given(st.sampled_from(sorted(ACTIONS)), st.data())
def test_no_json_makes_the_server_fail(site, action, data):
    body = data.draw(st.fixed_dictionaries(dict.fromkeys(ACTIONS[action], JSON)) | JSON)
    assert site.send(f"/api/{action}", json.dumps(body).encode()).status in (200, 400)


def test_with_a_token_the_page_is_served_and_nothing_of_the_robot(locked):
    assert {locked.send(f"/{file.name}").status for file in STATIC.iterdir()} == {200}
    for path in ("/api/state", "/api/frame", "/api/pictures/a/0", "/%61pi/state"):
        assert locked.send(path).status == 401
    assert locked.send("/api/undo", UNDO, Cookie=f"follower_{locked.port}=é").status == 401
    assert locked.send("/login", {"token": TOKEN.upper()}).status == 401
    assert not locked.acts


def test_the_token_buys_a_cookie_that_scripts_and_other_sites_cannot_use(locked):
    cookie = locked.send("/login", {"token": TOKEN}).getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    cookie = cookie.partition(";")[0]
    assert locked.send("/api/state", Cookie=cookie, Host="robot.example").status == 200
    assert locked.send("/api/state", Cookie=cookie, Host="third.example").status == 403


def test_the_page_may_load_nothing_from_elsewhere_and_cannot_be_framed(site):
    policy = site.send("/").getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy


def test_no_script_turns_text_into_markup():
    scripts = list(STATIC.glob("*.js"))
    markup = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write")
    assert scripts
    assert [script.name for script in scripts if markup.search(script.read_text("utf-8"))] == []


def test_a_second_robot_on_the_machine_takes_the_next_port(site):
    with closing(Site(console_port=site.port)) as second:
        assert site.port < second.port < site.port + 10


def test_when_every_port_is_taken_the_error_names_the_parameter(monkeypatch):
    monkeypatch.setattr("follower_ros.console.server._PORTS_TRIED", 1)
    with ExitStack() as stack, pytest.raises(Unavailable, match="console_port"):
        taken = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        Site(console_port=taken.getsockname()[1])
