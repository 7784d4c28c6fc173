"""Attributes and explanations reach every kind of caller."""

import json
from dataclasses import asdict

from nerlink.results import Candidate, Explanation, LinkedEntity, Mention
from nerlink_cli.link_table import mention_table
from nerlink_client.document_form import document_record
from nerlink_client.messages import read_mentions
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.grpc_messages import mention_message

CHARGER = LinkedEntity("0071", "XR-200", "INST", "", {"price": "19.90", "colour": "grün"})
WHY = Explanation(("name", "vector"), "XR-200", 2.5, {"name": 3.5, "context": -1.0, "prior": 0.0})
MENTION = Mention(4, 9, "xr200", CHARGER, 0.92, "INST", "ORG", (Candidate(CHARGER, 0.92, WHY),), ("name",))


def test_the_client_reads_all_that_the_server_writes():
    (read,) = read_mentions(pb.LinkResponse(mentions=[mention_message(MENTION)]))
    assert asdict(read) == asdict(MENTION)
    assert json.dumps(document_record("1", "", [read])) == json.dumps(document_record("1", "", [MENTION]))


def test_the_document_form_has_them():
    (record,) = document_record("1", "the xr200", [MENTION])["mentions"]
    assert (record["attributes"], record["found_by"]) == (CHARGER.attributes, ["name"])
    assert record["candidates"][0]["explanation"] == {**asdict(WHY), "sources": ["name", "vector"]}


def test_the_table_names_an_entity_and_explains_it():
    assert mention_table([MENTION]).splitlines() == [
        "start  end  text   class  entity   name    confidence",
        "    4    9  xr200  INST   0071     XR-200        0.92",
        "                             found by: name",
        "                   INST   1. 0071  XR-200        0.92",
        '                             from: name, vector; closest name: "XR-200"',
        "                             score +2.5: name +3.5, context -1.0",
    ]
