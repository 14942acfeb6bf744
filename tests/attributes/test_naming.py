import numpy as np
import pytest
from safetensors.numpy import load_file

from attr_core.labels import Labels, words_of
from attr_core.naming import Namer, is_of_the_product, overused_words
from attr_core.vocabulary import vocabulary
from pipelines.models.terms import SHIPPED_PROMPTS

TERMS = vocabulary(["kente"])
MEMBERS = np.arange(120) % 6 < 3


def seeing(**scores):
    return np.array([scores.get(term.name.replace(" ", "_"), 0.0) for term in TERMS])


def words(*texts):
    return overused_words(Labels.of([words_of(text) for text in texts * 20]), MEMBERS)


def test_the_shipped_prompts_are_the_vocabularys():
    assert set(load_file(SHIPPED_PROMPTS)) == {term.prompt for term in vocabulary()}


def test_text_alone_names_a_look_but_not_by_its_category():
    used = words("<b>Květinové</b> šaty", "Květinové šaty", "KVĚTINOVÉ šaty", "Hladký top", "Vlněný top", "Sukně")
    assert Namer(TERMS, ["Ženy > Šaty"]).names(None, used) == ["květinové"]
    assert Namer(TERMS, []).names(None, words(*[""] * 6)) == []


def test_the_text_decides_between_terms_that_the_model_likes():
    namer, seen = Namer(TERMS, []), seeing(gingham=3, plaid=2.5, kente=2, hair=9)
    assert namer.names(seen, {})[:3] == ["gingham", "plaid", "kente"]
    assert namer.names(seen, words("Plaid a", "Plaid b", "c", "d", "e", "f"))[:2] == ["plaid", "gingham"]


@pytest.mark.parametrize(
    ("patches", "crops", "expected"),
    [("lace", "blazer", True), ("hair", "blazer", False), ("choker", "blazer", False), ("choker", "pendant", True)],
)
def test_what_the_model_wears_besides_is_not_of_the_product(patches, crops, expected):
    assert is_of_the_product(TERMS, seeing(**{patches: 3}), seeing(**{crops: 3})) == expected
