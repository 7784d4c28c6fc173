"""The starter KB: unpacked for the packaged model, and built from its entity file for any other."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import read_entities, with_urls
from nerlink.kb.famous import famous_arrays
from nerlink.kb.folder import StoredVersion
from nerlink.kb.index.vectors import ENTITY_INDEX, Vectors
from nerlink.kb.store import KnowledgeBase
from nerlink.kb.versions.history import read_history
from nerlink.kb.versions.manifest import stated_version
from nerlink.model.encoded import ServingNetworks
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.starter import STARTER_ARCHIVE, STARTER_ENTITIES, current_archive
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.folders import MANIFEST, checksum

WIKIPEDIA_URL = "https://en.wikipedia.org/wiki/"
_EMBEDDED_AT_ONCE = 128
_EMBEDDED_FILES = ("tables.tokens.npy", "classes.numbers.npy")


def starter_kb(model: Model) -> KnowledgeBase:
    # Mapped files outlive their folder, so nothing is left behind and there is no cache to go stale.
    with tempfile.TemporaryDirectory(prefix="nerlink-", ignore_cleanup_errors=True) as scratch:
        return _unpacked(Path(scratch), model) or _built(Path(scratch) / "kb", model)


def pack_starter(model: Model, out: Path) -> None:
    """The vectors are left out: they would be a third of the archive, and are quick to compute."""
    with tempfile.TemporaryDirectory(prefix="nerlink-") as scratch, zipfile.ZipFile(out, "w") as archive:
        kb = Path(scratch) / "kb"
        _built(kb, model)
        files = ArrayFiles(read_history(kb).served.path(kb))
        for name, values in famous_arrays().items():
            files.append(name, values)
        for path in sorted(files.folder.iterdir()):
            if not path.name.startswith(f"{ENTITY_INDEX.vectors}."):
                # With no date, so that the same tables make the same file.
                archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
        archive.comment = checksum(STARTER_ENTITIES).encode()


def _unpacked(folder: Path, model: Model) -> KnowledgeBase | None:
    if not (archive := current_archive()):
        return None
    with archive, ThreadPoolExecutor(1) as meanwhile:
        manifest = json.loads(archive.read(MANIFEST))
        if (manifest["model"], *manifest["classes"]) != (model.vectors_version, *model.settings.classes):
            return None
        tokens, classes = (np.load(archive.open(name)).astype(np.int64) for name in _EMBEDDED_FILES)
        unpacking = meanwhile.submit(archive.extractall, folder)
        if isinstance(model.networks, ServingNetworks):
            # It would take half of the first text's time. If it fails, it fails again there.
            meanwhile.submit(model.networks.open, "span_encoder")
        vectors = Vectors.of(_embedded(model, tokens, classes))
        unpacking.result()
    files = ArrayFiles(folder)
    files.append(ENTITY_INDEX.vectors, vectors)
    return StoredVersion(folder, files, stated_version(manifest), manifest).open(model)


def _embedded(model: Model, tokens: Array, classes: Array) -> Iterator[Array]:
    for start in range(0, len(tokens), _EMBEDDED_AT_ONCE):
        rows = slice(start, start + _EMBEDDED_AT_ONCE)
        yield model.run("entity_encoder", tokens=tokens[rows], classes=classes[rows])[0]


def _built(folder: Path, model: Model) -> KnowledgeBase:
    # Imported here, since they take longer than unpacking does.
    from nerlink.kb.build.classing import UNKNOWN, KnownClasses
    from nerlink.kb.build.whole import build_kb

    # A model with its own class set guesses the classes that it does not share.
    classes = KnownClasses(model.settings.classes)
    entities = (
        entity if classes.number_of(entity.ner_class) != UNKNOWN else replace(entity, ner_class="")
        for entity in with_urls(read_entities(STARTER_ENTITIES), WIKIPEDIA_URL)
    )
    # Embedding the names would take longer than all the rest of starting.
    return build_kb(entities, folder, model, meanings=False)


if __name__ == "__main__":
    pack_starter(load_model(device="cpu"), STARTER_ARCHIVE)
