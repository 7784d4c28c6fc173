"""The Node and Go examples, and grpcurl, against the real server."""

import json
import shutil
import socket
from pathlib import Path

import pytest
from tests.manual import command

from nerlink_client.protocol import DEFAULT_TARGET
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

DEBIAN_GO_LIBRARIES = Path("/usr/share/gocode")
# Before the names, code points, UTF-16 units and bytes all differ.
TEXTS = ["🎉 We flew from Lisbon to Oslo.", "", "👩‍👩‍👧 Café 東 — the train left Zürich 🚆 for Vienna."]


@pytest.fixture(scope="module")
def node_example(node_package):
    return ["node", node_package / "dist/example.js"]


@pytest.fixture(scope="module")
def go_example(root, require, run, tmp_path_factory):
    require((DEBIAN_GO_LIBRARIES / "src/google.golang.org/grpc").exists(), "golang-google-grpc-dev")
    folder = tmp_path_factory.mktemp("go")
    shutil.copytree(root / "clients/go", folder / "src/nerlink")
    assert run("gofmt", "-l", root / "clients/go/example").stdout == ""
    # Debian's libraries are found by GOPATH, not as modules.
    env = {"GO111MODULE": "off", "GOPATH": f"{folder}:{DEBIAN_GO_LIBRARIES}"}
    unoptimized = [
        f"-gcflags={prefix}/...=-N -l" for prefix in ("google.golang.org", "golang.org", "github.com")
    ]
    run("go", "build", *unoptimized, "-o", folder / "example", "nerlink/example", env=env)
    return [folder / "example"]


@pytest.fixture(params=["node", "go"])
def example(request):
    return request.getfixturevalue(f"{request.param}_example")


def rows_of(done):
    return sorted(line.split("\t") for line in done.stdout.splitlines())


def test_an_example_slices_the_names_after_an_emoji(example, run, server, linker):
    rows = rows_of(run(*example, server.target, *TEXTS))
    assert {"Lisbon", "Oslo", "Vienna"} <= {name for _, name, _, _ in rows}
    assert rows == sorted(
        [str(position), mention.text, mention.ner_class, mention.entity.id if mention.entity else "-"]
        for position, text in enumerate(TEXTS)
        for mention in linker.link(text)
    )


def test_an_example_has_a_text_of_its_own(example, run, server):
    assert ["0", "Lisbon", "LOC", "Lisbon"] in rows_of(run(*example, server.target))


def test_an_example_goes_on_after_a_text_that_fails(example, run, linker):
    with BackgroundServer(linker, ServerSettings(port=0, max_text_chars=50)) as server:
        done = run(*example, server.target, "a" * 51, TEXTS[0], fails=True)
    assert "text 0:" in done.stderr
    assert ["1", "Lisbon", "LOC", "Lisbon"] in rows_of(done)


def test_an_example_sends_its_token(example, run, guarded):
    assert "Lisbon" in run(*example, guarded.target, env={"NERLINK_TOKEN": " sesame\r\n"}).stdout
    refused = run(*example, guarded.target, env={"NERLINK_TOKEN": "wrong"}, fails=True)
    assert "unauthenticated" in refused.stderr.lower()


def test_an_example_keeps_its_token_from_the_network_unless_told(example, run, guarded):
    # It reaches the test's own server, but does not say so.
    target = guarded.target.replace("127.0.0.1", "0.0.0.0")
    env = {"NERLINK_TOKEN": "sesame", "no_proxy": "0.0.0.0", "NO_PROXY": "0.0.0.0"}
    assert "unencrypted" in run(*example, target, env=env, fails=True).stderr
    assert "Lisbon" in run(*example, target, env=env | {"NERLINK_ALLOW_PLAINTEXT_TOKEN": "true"}).stdout


def test_grpcurl_sends_a_token(run, guarded):
    header = "authorization: Bearer sesame"
    done = run("grpcurl", "-plaintext", "-H", header, guarded.target, "nerlink.v1.LinkerService/GetInfo")
    assert json.loads(done.stdout)["device"] == "cpu"


def test_an_example_reports_a_missing_server_in_one_line(example, run):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        done = run(*example, f"127.0.0.1:{held.getsockname()[1]}", fails=True)
    (line,) = done.stderr.splitlines()
    assert "unavailable" in line.lower()


def test_grpcurl_needs_no_proto_file(run, server):
    def grpcurl(*arguments, data=None):
        return run("grpcurl", "-plaintext", "-d", "@", server.target, *arguments, input=data or "").stdout

    assert "nerlink.v1.LinkerService" in grpcurl("list").split()
    assert "given_spans" in grpcurl("describe", "nerlink.v1.LinkRequest")
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    for method in ("LinkText", "Link"):
        answer = grpcurl(f"nerlink.v1.LinkerService/{method}", data=json.dumps({"text": TEXTS[0]}))
        first = json.loads(answer)["mentions"][0]
        assert (TEXTS[0][first["start"] : first["end"]], first["entity"]["id"]) == ("Lisbon", "Lisbon")
    shown = [word.replace(DEFAULT_TARGET, server.target) for word in command("docs/clients.md", "grpcurl")]
    assert json.loads(run(*shown).stdout)["mentions"][0]["entity"]["id"] == "Lisbon"
