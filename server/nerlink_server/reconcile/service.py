"""One KB as the protocol describes it: its manifest, types, properties and entities."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from nerlink.formats.files import field_name
from nerlink.options import LinkOptions
from nerlink.results import LinkedEntity
from nerlink_server.reconcile.forms import MAX_QUERIES

Record = dict[str, Any]

ANY_TYPE = {"id": "entity", "name": "Any entity"}
ENTITY_PATH, PROPOSAL_PATH = "/view/entity", "/propose/properties"
SUGGESTED = ("entity", "type", "property")


@dataclass(frozen=True)
class Service:
    kb: str
    columns: tuple[str, ...]
    """The shown ones, which are the protocol's properties."""
    classes: tuple[str, ...]
    defaults: LinkOptions

    @property
    def options(self) -> LinkOptions:
        return LinkOptions(kbs=(self.kb,), descriptions=True, explain=False)

    @property
    def types(self) -> list[Record]:
        return [ANY_TYPE, *map(named, self.classes)]

    @property
    def properties(self) -> list[Record]:
        return list(map(named, self.columns))

    def column(self, property_id: str) -> str | None:
        wanted = field_name(property_id)
        return next((heading for heading in self.columns if field_name(heading) == wanted), None)

    def manifest(self, url: str, needs_token: bool) -> Record:
        entity_url = f"{url}{ENTITY_PATH}?id="
        manifest = {
            "versions": ["0.2"],
            "name": f"{self.kb} (nerlink)" if self.kb else "nerlink",
            "serviceVersion": version("nerlink"),
            "identifierSpace": entity_url,
            "schemaSpace": "http://www.w3.org/2002/07/owl#Thing",
            "defaultTypes": [ANY_TYPE],
            "batchSize": MAX_QUERIES,
            "view": {"url": entity_url + "{{id}}"},
            "preview": {"url": entity_url + "{{id}}", "width": 400, "height": 160},
            # Unless told that there is no flyout, OpenRefine asks for one at a path of its own.
            "suggest": {
                kind: {"service_url": url, "service_path": f"/suggest/{kind}", "flyout": False}
                for kind in SUGGESTED
            },
            "extend": {"propose_properties": {"service_url": url, "service_path": PROPOSAL_PATH}},
        }
        if needs_token:
            manifest["authentication"] = {"type": "apiKey", "in": "header", "name": "Authorization"}
        return manifest


def named(name: str) -> Record:
    return {"id": name, "name": name}


def entity_record(entity: LinkedEntity) -> Record:
    described = {"description": entity.description} if entity.description else {}
    return {"id": entity.id, "name": entity.name, **described}


def as_json(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode()
