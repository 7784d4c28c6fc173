"""The packaged model over a small KB of invented entities."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from nerlink import LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.folder import open_kb
from nerlink.kb.store import KnowledgeBase
from nerlink.linker import Linker
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.model import Model

_ENTITIES = [
    Entity("kettle", "Heron", "A steel kettle with a lid", {"Boiler": 30}, "INST", url="https://shop.test/k"),
    Entity("bicycle", "Heron", "A touring bicycle", {"Boiler": 2}, "VEHI"),
    Entity("duo", "Tarnwick Duo", "Wireless headphones", ner_class="INST"),
    Entity("town", "Marlow", "A town on the river", {"Marlow": 30}, "LOC"),
    Entity("club", "Marlow United", "A football club", {"Marlow": 10, "the Reds": 5}, "ORG"),
    Entity("painter", "Ada Brook", "A painter", {"Northern Ada": 4}, "PER"),
    Entity("cafe", "Café Müller", "A café", ner_class="ORG"),
]


@pytest.fixture(scope="session")
def model(linker: Linker) -> Model:
    return linker.model


@pytest.fixture(scope="session")
def small_kb(model: Model, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("small") / "kb"
    build_kb(_ENTITIES, folder, model)
    return folder


@pytest.fixture(scope="session")
def small_opened(model: Model, small_kb: Path) -> KnowledgeBase:
    return open_kb(small_kb, model)


@pytest.fixture
def small(model: Model, small_opened: KnowledgeBase) -> Linker:
    """Its defaults do not depend on how the packaged model was tuned."""
    defaults = LinkOptions(class_filter=False, class_decoding="off", class_threshold=0.5, class_top_k=3)
    return Linker(model, small_opened, defaults)


@pytest.fixture
def model_copy(tmp_path: Path) -> Path:
    return shutil.copytree(DEFAULT_MODEL, tmp_path / "model")


@pytest.fixture(scope="session")
def edit_manifest() -> Callable[..., None]:
    def edit(folder: Path, **changes) -> None:
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


@pytest.fixture(scope="session")
def write(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str, str | bytes], Path]:
    """Writes a file byte for byte. It lasts the session, so that property tests can use it."""
    folder = tmp_path_factory.mktemp("files")

    def write_file(name: str, content: str | bytes) -> Path:
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
