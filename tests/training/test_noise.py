import numpy as np

from nerlink_training.ranking.noise import Noise


def test_vectors_are_swapped_only_among_a_catalogue_mentions_own_candidates():
    owners, is_catalogue = np.arange(200).repeat(4), np.arange(200) % 2 == 0
    before = np.arange(800, dtype=np.float32)[:, None].repeat(3, axis=1)
    noise, pairs = Noise(np.random.default_rng(0), owners, is_catalogue), before.copy()
    noise.spoil(np.zeros((200, 0)), (), pairs, ("vector.name", "vector.gap", "name.cosine"))

    assert np.array_equal(pairs[:, 0], pairs[:, 1]) and np.array_equal(pairs[:, 2], before[:, 2])
    assert np.array_equal(pairs[:, 0] // 4, owners)
    moved = owners[pairs[:, 0] != before[:, 0]]
    assert len(moved) and is_catalogue[moved].all()
    kept = noise.kept_columns(50)
    assert (kept[~is_catalogue] == 1).all() and (kept[is_catalogue] == 0).any()
