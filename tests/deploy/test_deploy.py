"""The Dockerfile and the manifests against their schemas and the real server. No container runs here."""

import fnmatch
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import grpc
import kubernetes_validate
import pytest
import trustme
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from nerlink_cli.main import build_parser
from nerlink_client import Client, LinkError, Tls

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(NERLINK_\w+)=(\S+)", DOCKERFILE))  # of the last stage, the CPU's
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def manifest(name):
    return yaml.safe_load((ROOT / "deploy" / "kubernetes" / name).read_text())


def pod_of(flavour):
    pod = manifest(f"{flavour}/deployment.yaml")["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    return pod, container, {each["name"]: each["value"] for each in container["env"]}


@pytest.mark.parametrize("name", manifest("cpu/kustomization.yaml")["resources"])
def test_a_manifest_fits_its_kubernetes_schema(name):
    assert kubernetes_validate.validate(manifest(f"cpu/{name}"), "1.34", strict=True)


@pytest.mark.parametrize("flavour", ["cpu", "gpu"])
def test_flags_and_variables_are_ones_that_serve_takes(flavour):
    _, container, variables = pod_of(flavour)
    settings = vars(build_parser().parse_args(container.get("args", ["serve"])))
    assert {*variables, *IMAGE_VARIABLES} <= {f"NERLINK_{name.upper()}" for name in settings}
    assert container["image"].startswith(f"nerlink:{PROJECT['project']['version']}")


def test_ports_labels_and_times_agree_across_the_manifests():
    pod, container, variables = pod_of("cpu")
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    names = {"grpc": "NERLINK_PORT", "http": "NERLINK_HTTP_PORT", "health": "NERLINK_HEALTH_PORT"}
    assert ports == {name: int(variables[variable]) for name, variable in names.items()}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["grpc"]["port"] == ports["health"]
    service = manifest("cpu/service.yaml")["spec"]
    # A headless service maps no ports.
    assert service["clusterIP"] == "None"
    assert all(each["port"] == ports[each["targetPort"]] for each in service["ports"])
    labels = manifest("cpu/deployment.yaml")["spec"]["template"]["metadata"]["labels"]
    assert service["selector"] == manifest("cpu/disruption-budget.yaml")["spec"]["selector"]["matchLabels"]
    assert service["selector"] == labels
    stopping = container["lifecycle"]["preStop"]["sleep"]["seconds"] + int(variables["NERLINK_GRACE_SECONDS"])
    assert stopping < pod["terminationGracePeriodSeconds"]


def test_the_images_get_every_package_and_no_torch_and_are_not_root():
    kept = re.findall(r"^!(.+)", (ROOT / "deploy" / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        assert any(fnmatch.fnmatch(package, f"{folder}/*") for folder in kept), package
    extras = set(",".join(re.findall(r'"/source\[(.+)\]"', DOCKERFILE)).split(","))
    requirements = " ".join(
        each for x in {"common", *extras} for each in PROJECT["project"]["optional-dependencies"][x]
    )
    assert "onnxruntime" in requirements
    assert "torch" not in requirements
    user = pod_of("cpu")[0]["securityContext"]["runAsUser"]
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE) == [str(user)] * 2


def test_the_gpu_image_finds_the_driver_and_can_write_its_cuda_cache():
    stage = next(each for each in DOCKERFILE.split("FROM ") if each.startswith("base AS gpu"))
    variables = dict(re.findall(r"(\w+)=(\S+)", stage))
    assert "/usr/local/nvidia/lib64" in variables["LD_LIBRARY_PATH"].split(":")
    writable = [each["mountPath"] for each in pod_of("cpu")[1]["volumeMounts"] if not each.get("readOnly")]
    assert any(Path(variables["CUDA_CACHE_PATH"]).is_relative_to(folder) for folder in writable)


def test_a_server_with_the_pods_variables_passes_the_probe_and_wants_tls_and_the_token(tmp_path):
    _, container, variables = pod_of("cpu")
    (tmp_path / "token").write_text("a-token-for-this-test-only\n")
    here = {name: "0" for name in variables if name.endswith("PORT")}
    here |= {
        "NERLINK_HOST": "127.0.0.1",
        "NERLINK_THREADS": "1",
        "NERLINK_TOKEN_FILE": str(tmp_path / "token"),
    }
    authority, name = trustme.CA(), "nerlink.default.svc.cluster.local"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    secrets = [each for each in variables if each.endswith(("_FILE", "_CERT", "_KEY"))]
    mounts = {each["mountPath"] for each in container["volumeMounts"]}
    assert {str(Path(variables[each]).parent) for each in secrets} <= mounts
    here |= {each: str(tmp_path / "tls.pem") for each in secrets if "TLS" in each}
    tls = Tls(ca=tmp_path / "ca.pem", server_name=name)
    environment = {**os.environ, **IMAGE_VARIABLES, **variables, **here}
    command = [sys.executable, "-m", "nerlink_cli", *container["args"]]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            targets = dict(re.findall(r"(gRPC|health) on ([\d.:]+)", server.stdout.readline()))
            with grpc.insecure_channel(targets["health"]) as channel:
                health = health_pb2_grpc.HealthStub(channel).Check(
                    health_pb2.HealthCheckRequest(), timeout=60
                )
            assert health.status == health.SERVING
            with Client(targets["gRPC"], tls=tls, token="a-token-for-this-test-only") as client:
                assert client.link("She flew to Paris.")[0].entity.id == "Paris"
            with Client(targets["gRPC"], tls=tls) as client, pytest.raises(LinkError, match="token"):
                client.link("She flew to Paris.")
        finally:
            server.terminate()
    assert server.returncode == 0
