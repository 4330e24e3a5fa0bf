"""Test which requests the server answers, and the errors of the command."""

import http.client
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from frpcurate.api.review.session import ReviewSession
from frpcurate.review_app.server import ReviewServer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    source = tmp_path_factory.mktemp("server") / "notes.csv"
    source.write_text("no table here\n")
    with ReviewServer(ReviewSession(source, source.with_name("rules.yaml"))) as running_server:
        yield running_server


def send_request(server, path, method="GET", **headers):
    """Return the response to `path`, in which `{token}` stands for the server's token."""
    url = urlsplit(server.url)
    connection = http.client.HTTPConnection(url.hostname, url.port)
    headers = {name: value.format(port=url.port) for name, value in headers.items()}
    connection.request(method, path.format(token=url.path.strip("/")), headers=headers)
    with connection.getresponse() as response:
        connection.close()
        return response


@pytest.mark.parametrize(
    ("path", "headers", "expected_status"),
    [
        ("/{token}/reading", {}, 200),
        ("/{token}/reading", {"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ("/{token}/static/app.js", {}, 200),
        ("/", {}, 403),
        ("/reading", {}, 403),
        ("/{token}x/reading", {}, 403),
        ("/%C3%A9/reading", {}, 403),
        ("/{token}/reading", {"Host": "other.invalid:{port}"}, 403),
        ("/{token}/reading", {"Origin": "http://other.invalid"}, 403),
        ("/{token}/reading", {"Origin": "null"}, 403),
        ("/{token}/static/../server.py", {}, 404),
        ("/{token}/static/..%2Fserver.py", {}, 404),
        ("/{token}/download/notes.csv", {}, 404),
        ("/{token}/actions/undo", {}, 405),
        ("/{token}/block?row=-1&column=0", {}, 422),
    ],
)
def test_request_is_checked(server, path, headers, expected_status):
    response = send_request(server, path, **headers)
    assert response.status == expected_status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_action_from_another_origin_is_refused(server):
    assert send_request(server, "/{token}/actions/undo", "POST", Origin="http://other.invalid").status == 403
    assert send_request(server, "/{token}/actions/undo", "POST").status == 422


def test_command_names_what_is_wrong(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = write("beams.csv", "a,b\n1,2\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for arguments, expected_message in [
            (["absent.xlsx"], "absent.xlsx does not exist"),
            ([source, "--against", "absent.csv"], "absent.csv does not exist"),
            ([source, "--rules", "shear-c"], "Did you mean 'shear-"),
            ([source, "--port", listener.getsockname()[1]], "Choose another --port"),
        ]:
            result = cli("review", *arguments, "--no-browser")
            assert result.exit_code == 2
            assert expected_message in result.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_other_commands_do_not_import_the_app():
    script = "import sys, frpcurate.cli.app; print({'starlette', 'frpcurate.review_app'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
