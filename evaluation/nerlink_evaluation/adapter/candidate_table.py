"""Names and the entities that they may mean, for a model that brings no candidates of its own."""

from collections.abc import Iterable
from pathlib import Path

from nerlink.documents import Document
from nerlink.entities import Entity, parse_count
from nerlink.errors import InputError
from nerlink.files import file_kind
from nerlink.names import text_key
from nerlink.tables import read_table

_ENTITY_COLUMNS = ("entity", "title", "id")
_COUNT_COLUMNS = ("count", "inlinks", "in_links")


class CandidateTable:
    """Call it with a name for that name's entities, most frequent first.

    As in the engine, case, accents, punctuation and spacing make no difference.
    """

    def __init__(self) -> None:
        self._counts: dict[int, dict[str, float]] = {}

    def __call__(self, name: str) -> list[str]:
        counts = self._counts.get(text_key(name), {})
        return sorted(counts, key=counts.__getitem__, reverse=True)

    def add(self, name: str, entity: str, count: float = 1) -> None:
        counts = self._counts.setdefault(text_key(name), {})
        counts[entity] = counts.get(entity, 0) + count

    def add_file(self, path: Path) -> None:
        """Columns: `mention`, `entity` or `title`, and optionally `count` or `rank`."""
        for line, row in read_table(path, [("mention",), _ENTITY_COLUMNS], quoted=file_kind(path) == ".csv"):
            entity = next((row[name] for name in _ENTITY_COLUMNS if row.get(name)), None)
            if not row.get("mention") or not entity:
                raise InputError(f"{path}:{line}: the row needs a mention and an entity")
            written = next((row[name] for name in _COUNT_COLUMNS if name in row), None)
            count = parse_count(written, f"{path}:{line}: count")
            rank = parse_count(row.get("rank"), f"{path}:{line}: rank")
            self.add(row["mention"], entity, 1 / (1 + (rank or 0)) if count is None else count)

    def add_entities(self, entities: Iterable[Entity]) -> None:
        """An entity's own name, and an alias without a count, count once."""
        for entity in entities:
            self.add(entity.name, entity.id)
            for alias, count in entity.aliases.items():
                self.add(alias, entity.id, 1 if count is None else count)

    def add_documents(self, documents: Iterable[Document]) -> None:
        for document in documents:
            for mention in document.mentions:
                if mention.entity is not None:
                    self.add(document.text[mention.start : mention.end], mention.entity)
