"""Looking entities up, whatever the wire format."""

from collections.abc import Sequence

from nerlink.errors import LimitError
from nerlink.linker import Linker
from nerlink.options import LinkOptions
from nerlink.results import LinkedEntity
from nerlink_server.answer_size import bytes_of_entity, check_answer_size

MAX_ENTITY_IDS = 1_000
DEFAULT_SEARCH_RESULTS = 10


def get_entities(
    linker: Linker, ids: Sequence[str], options: LinkOptions
) -> tuple[list[LinkedEntity], list[str]]:
    """The entities in the order of their ids, and the ids that have none."""
    if len(ids) > MAX_ENTITY_IDS:
        raise LimitError(f"{len(ids):,} ids were given; the limit is {MAX_ENTITY_IDS:,}")
    distinct = list(dict.fromkeys(ids))
    entity_of_id = dict(zip(distinct, linker.get_entities(distinct, options), strict=True))
    entities = [entity for each in ids if (entity := entity_of_id[each])]
    check_answer_size(sum(map(bytes_of_entity, entities)), "Ask for fewer entities at a time")
    return entities, [each for each in ids if not entity_of_id[each]]
