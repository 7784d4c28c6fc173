"""Runs the Node tests beside this file, in a project that has the client as its package."""

import shutil
from pathlib import Path

import pytest
import trustme
from tests.manual import snippets

from nerlink_client.protocol import DEFAULT_TARGET
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

FULL_SERVER_SCRIPT = """
import { Client } from "nerlink-client";
const client = new Client(process.argv[1], { retry: { attempts: 2, firstDelayMs: 1 } });
const error = await Promise.race([1, 2].map(() => client.link("Lisbon").catch((error) => error)));
console.log(error.reason, error.message);
process.exit();
"""


@pytest.fixture
def project(node_package, tmp_path):
    for script in Path(__file__).parent.glob("node_*"):
        shutil.copy(script, tmp_path)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/nerlink-client").symlink_to(node_package)
    for scope in ("@types", "@grpc"):
        (tmp_path / "node_modules" / scope).symlink_to(node_package / "node_modules" / scope)
    return tmp_path


@pytest.fixture
def assert_passes(project, run):
    def check(script, target):
        done = run("node", "--test-reporter=tap", script, cwd=project, env={"TARGET": target})
        count = (project / script).read_text().count("\ntest(")
        assert f"# pass {count}\n" in done.stdout

    return check


def test_a_typescript_caller_compiles_and_passes_over_mutual_tls(
    node_package, project, run, assert_passes, linker
):
    flags = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    run(node_package / "node_modules/.bin/tsc", *flags, "node_caller.mts", cwd=project)

    authority, ca, own = trustme.CA(), project / "ca.pem", project / "own.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(own)
    settings = ServerSettings(port=0, tls_cert=own, tls_key=own, tls_client_ca=ca, token="sesame")
    with BackgroundServer(linker, settings) as server:
        assert_passes("node_caller.mjs", server.target.replace("127.0.0.1", "localhost"))


@pytest.mark.parametrize("script", ["node_forms.mjs", "node_faults.mjs"])
def test_plain_javascript_passes(assert_passes, shop_server, script):
    assert_passes(script, shop_server.target)


def test_a_full_server_is_tried_again(project, run, start_gated):
    target = start_gated(max_pending_requests=1).target
    printed = run("node", "--input-type=module", "--eval", FULL_SERVER_SCRIPT, target, cwd=project).stdout
    assert printed.startswith("OVERLOADED")
    assert "gave up after attempt 2" in printed


def test_the_manuals_snippet_runs_as_written(project, run, server):
    script = snippets("docs/clients.md", "js")[0].replace(DEFAULT_TARGET, server.target)
    printed = run("node", "--input-type=module", "--eval", script, cwd=project).stdout
    assert printed.startswith("Lisbon Lisbon\nOslo Oslo\n0 [") and "\nferry [" in printed
