import copy
from typing import get_args

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from benchmarks.pdfs import complete_graphs, pdfs_in_dgl
from mpd_core.design import Network
from mpd_core.model import PaperModel, Reading
from mpd_core.networks import PADDING, ContrastiveNetwork, GraphNetwork, make_network

NETWORKS = get_args(Network)
BOX, TITLE, WIDTH = 7, 5, 16


def batch(photo_numbers):
    photos = pad_sequence([torch.tensor(each) for each in photo_numbers], batch_first=True, padding_value=PADDING)
    nodes = sum(map(len, photo_numbers))
    return torch.randn(nodes, BOX).double(), torch.randn(nodes, TITLE).double(), photos


@pytest.mark.parametrize("as_published", [True, False])
@pytest.mark.parametrize("network", NETWORKS)
@given(galleries=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=12), min_size=2, max_size=4))
def test_batched_galleries_do_not_leak_into_each_other(network, as_published, galleries):
    torch.manual_seed(len(galleries))
    model = make_network(network, BOX, TITLE, WIDTH, as_published).double()
    boxes, titles, photos = batch(galleries)
    sizes = list(map(len, galleries))
    each = zip(boxes.split(sizes), titles.split(sizes), (torch.tensor([gallery]) for gallery in galleries), strict=True)
    torch.testing.assert_close(model(boxes, titles, photos), torch.cat([model(*gallery) for gallery in each]))


@pytest.mark.parametrize("as_published", [True, False])
@pytest.mark.parametrize(
    ("network", "heard"),
    [("contrastive", [0]), ("ng", [0]), ("icfs", [0, 1]), ("pcfs", [0, 1, 2, 3]), ("pdfs", [0, 1, 2, 3])],
)
def test_which_boxes_a_box_hears(network, heard, as_published):
    torch.manual_seed(0)
    boxes, titles, photos = batch([[0, 0, 1, 1]])
    model = make_network(network, BOX, TITLE, WIDTH, as_published).double()
    model(boxes.requires_grad_(), titles, photos)[0].backward()
    assert boxes.grad.abs().sum(1).nonzero()[:, 0].tolist() == heard


@pytest.mark.parametrize(
    ("network", "voted", "shown"),
    [
        ("ng", [1, 0, 0, 1], [1, 0, 0, 1]),
        ("icfs", [0.75, 0.75, 0, 1], [1, 1, 0, 1]),
        ("pdfs", [0.375, 0.375, 0.375, 1], [0.5, 0.5, 0.5, 1]),
    ],
)
def test_a_poll_reaches_as_far_as_the_edges(network, voted, shown):
    votes, prominence = torch.tensor([[1.0], [0], [0], [1]]), torch.tensor([3.0, 1, 1, 1]).log()
    found = make_network(network, BOX, TITLE, WIDTH, False).poll(votes, prominence, votes, batch([[0, 0, 1], [0]])[2])
    assert [each[:, 0].tolist() for each in found] == [pytest.approx(voted), shown]


@pytest.mark.parametrize("as_published", [True, False])
def test_pdfs_has_the_outputs_and_gradients_of_message_passing_in_dgl(as_published):
    torch.manual_seed(0)
    model = GraphNetwork("pdfs", BOX, TITLE, WIDTH, as_published).double()
    reference = copy.deepcopy(model)
    boxes, titles, photos = batch([[0], [0, 0, 1, 1, 1, 2], [0] * 23])
    inputs = (boxes.requires_grad_(), titles.requires_grad_())
    ours, theirs = model(*inputs, photos), pdfs_in_dgl(reference, *inputs, complete_graphs(photos))
    torch.testing.assert_close(ours, theirs)

    targets = torch.rand_like(ours)
    gradients = torch.autograd.grad(model.loss(ours, targets), [*inputs, *model.parameters()])
    expected = torch.autograd.grad(model.loss(theirs, targets), [*inputs, *reference.parameters()])
    torch.testing.assert_close(gradients, expected)
    assert all(each.any() for each in gradients)


def test_the_contrastive_loss_pulls_main_boxes_in_and_pushes_others_to_the_margin():
    def loss(distance, target):
        logit = ContrastiveNetwork.SHARPNESS * (ContrastiveNetwork.ACCEPTED - distance)
        return float(ContrastiveNetwork.loss(torch.tensor([logit]), torch.tensor([target])))

    assert [loss(0.3, 1.0), loss(0.3, 0.0), loss(0.6, 0.0)] == pytest.approx([0.09, 0.04, 0])


def test_the_papers_model_pools_mean_and_max_and_reads_no_title_as_zeros():
    model, tokens = PaperModel(), torch.randn(4, PaperModel.BERT_WIDTH)
    titled, untitled = model.embed_titles([tokens, tokens[:0]])
    torch.testing.assert_close(titled, model.title_layer(torch.cat([tokens.mean(0), tokens.max(0).values])))
    assert not untitled.any()
    scores = model.score(Reading([torch.randn(3, 512), torch.randn(2, 512)], tokens))
    assert [len(photo) for photo in scores] == [3, 2]
