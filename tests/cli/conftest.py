import shlex

import pytest

from nerlink.model.folder import load_model
from nerlink_cli.main import main

PRODUCTS = (
    "\ufeffOur products\r\nID;Name;Description;NER class\r\n"
    "k 1;Heron;A steel kettle;inst\r\n;;;\r\nb2;Heron;A touring bicycle;vehi\r\n"
)


@pytest.fixture
def nerlink(monkeypatch, tmp_path, tmp_path_factory, capsys, linker):
    """Runs a command beside `products.csv`, and gives its exit status, its output and its errors."""

    def load_the_packaged_model_once(folder=None, **options):
        return load_model(folder, **options) if folder else linker.model

    for module in ("nerlink.migration.kb", "nerlink.linker", "nerlink.model.folder"):
        monkeypatch.setattr(f"{module}.load_model", load_the_packaged_model_once)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "products.csv").write_bytes(PRODUCTS.encode())
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


@pytest.fixture(scope="session")
def contents():
    """The bytes of every file under a folder, by its path there. A lock file is left out."""
    return lambda folder: {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".nerlink-lock"
    }
