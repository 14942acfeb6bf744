import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipelines.recommending.similar import SimilarProducts


@given(st.integers(0, 10_000))
def test_the_index_stays_exact_as_products_come_go_and_return(tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("index")
    index, live = SimilarProducts.empty(8), {}
    for _ in range(4):
        gone = [product for product in live if rng.random() < 0.4]
        index.remove(gone)
        live = {product: vector for product, vector in live.items() if product not in gone}
        new = [product for product in (("m", str(n)) for n in rng.permutation(60)) if product not in live][:12]
        vectors = rng.normal(size=(12, 8)).astype(np.float32)
        index.add(dict.fromkeys(new, "v"), vectors)
        live |= dict(zip(new, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))
        index.save(folder)
        index = SimilarProducts.load(folder)
        exact = sorted(live, key=lambda product: -live[product] @ live[new[0]])
        assert [product for product, _ in index.nearest(new[:1], 100)] == exact
    assert index.nearest([("m", "absent")], 5) == []


def test_many_products_with_one_photo_still_give_an_answer():
    index = SimilarProducts.empty(4)
    index.add({("m", str(number)): "v" for number in range(500)}, np.ones((500, 4), dtype=np.float32))
    assert len(index.nearest([("m", "0")], 500)) >= 10
