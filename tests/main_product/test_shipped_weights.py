import random

import pytest
import torch

from mpd_core.kinds import KINDS
from mpd_core.vocabulary import FASHION_VOCABULARY
from pipelines.models.hub import SHIPPED_WEIGHTS
from pipelines.models.pretrained import TitleEncoder
from pipelines.models.storage import load_model
from pipelines.training.titles import english_kind, made_up_title


def test_the_weights_are_small():
    assert SHIPPED_WEIGHTS.path.stat().st_size < 10_000_000


def test_titles_are_read_in_several_languages_and_a_missing_one_says_nothing():
    titles = {
        "Fjellvind Insulated Parka": "outerwear",
        "Vestido midi con volantes": "one-piece",
        "Pantalon large en velours": "trousers",
        "Ada Hoop Earrings Set": "earrings",
        "Kožená kabelka přes rameno": "bag",
    }
    cpu = torch.device("cpu")
    kinds = load_model(SHIPPED_WEIGHTS, cpu).title_reader.kinds(TitleEncoder(cpu)([*titles, ""]))
    assert [KINDS[best] for best in kinds[:-1, : len(KINDS)].argmax(1)] == list(titles.values())
    assert not kinds[-1].any()


@pytest.mark.parametrize(
    ("title", "kind"),
    [("Short Sleeve Shirt Dress with Belt", "one-piece"), ("Tee and Shorts Lounge Set", "set"), ("Gift card", None)],
)
def test_training_labels_come_from_the_head_noun(title, kind):
    assert english_kind(title) == kind


def test_every_term_and_every_kind_can_be_trained_on():
    assert all(map(english_kind, FASHION_VOCABULARY))
    assert all(
        made_up_title(kind, ["Ada", "Bo", "Cleo"], random.Random(seed)) for kind in (*KINDS, None) for seed in range(50)
    )
