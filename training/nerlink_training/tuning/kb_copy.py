"""Gives a KB other label counts, without indexing or embedding anything again."""

import json
from dataclasses import replace
from pathlib import Path

from nerlink.kb.folder import LABELS, StoredVersion, map_records
from nerlink.kb.labels import LabelCounts, labelled_priors
from nerlink.kb.store import KnowledgeBase
from nerlink.kb.versions.writer import writing
from nerlink.storage.array_files import ArrayFiles

_LABELLED = "tables.labelled"


def relabelled(kb: KnowledgeBase, labels: LabelCounts) -> KnowledgeBase:
    """In memory."""
    return replace(kb, tables=replace(kb.tables, labelled=labelled_priors(labels, kb.tables.records)))


def write_relabelled(stored: StoredVersion, labels: LabelCounts, out: Path, keep: int | None = None) -> None:
    """As a new version of the KB `out`."""
    with writing(out, create=True) as writer:
        folder = writer.new_folder()
        stored.copy_files(folder, but=f"{_LABELLED}.")
        ArrayFiles(folder).append(_LABELLED, labelled_priors(labels, map_records(stored.files)))
        with (folder / LABELS).open("w", encoding="utf-8") as file:
            for (text, entity_id), count in labels.items():
                print(json.dumps({"text": text, "entity": entity_id, "count": count}), file=file)
        writer.publish(folder, stored.seal_copy(folder), keep)
