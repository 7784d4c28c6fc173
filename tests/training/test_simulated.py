from random import Random

import pytest

from nerlink.formats.documents import Document
from nerlink_training.simulated.catalogue import MARKED, STRINGS
from nerlink_training.simulated.frames import framed, untested
from nerlink_training.simulated.shops import Shop

FILLERS = ["The river runs past the old mill.", "We met at noon, and talked of the weather."]


@pytest.mark.parametrize("seed", range(6))
def test_a_shops_labels_have_exact_offsets_and_known_ids(seed, monkeypatch):
    written, real = set(), Shop._mention

    def mention(self, *earlier):
        made = real(self, *earlier)
        written.add(made[0].lower())
        return made

    monkeypatch.setattr(Shop, "_mention", mention)
    catalogue = Shop(FILLERS, Random(seed)).catalogue()

    names = {entity.id: entity.name.lower() for entity in catalogue.entities}
    assert len(names) == len(catalogue.entities)
    labels = [(each.text, label) for each in catalogue.texts[MARKED] for label in each.mentions]
    assert any(label.entity for _, label in labels)
    for text, label in labels:
        assert label.entity in names or label.is_nil
        surface = text[label.start : label.end].lower()
        if text in FILLERS:
            assert label.is_nil and surface in text.replace(",", "").rstrip(".").split()
        else:
            assert surface in written or surface == names[label.entity]
    for offer in catalogue.texts[STRINGS]:
        assert offer.spans == [(0, len(offer.text))]
        assert offer.mentions[0].entity in names or offer.mentions[0].is_nil


@pytest.mark.parametrize("kind", ["letters", "acquaintances", "admirers", "citations", "possessions"])
def test_a_frame_labels_the_name_that_it_is_given(kind):
    for seed in range(40):
        text = framed(kind, ("Ada Brook", "ada"), Random(seed), Genus="poet", Noun="lamp")
        assert "{" not in text.text
        assert {(text.text[m.start : m.end], m.entity) for m in text.mentions} == {("Ada Brook", "ada")}


def test_a_name_that_tests_ask_about_is_kept_out_of_the_lessons():
    texts = [Document("", text) for text in ("We wrote it in C#.", "Two plumbers came.", "Norwich won.")]
    assert untested(texts) == texts[2:]
