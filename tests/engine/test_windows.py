import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerlink.model.tokens import CLOSE_SHAPE, OPEN_SHAPE, Tokens
from nerlink.model.windows import MAX_MENTION_TOKENS, batches_by_length, cut_windows, marked_window, stacked


def numbered_tokens(count: int) -> Tokens:
    positions = np.arange(count)
    return Tokens("x" * count, positions + 100_000, positions % 8, positions, positions + 1, positions >= 0)


def check_windows(count: int, settings) -> None:
    tokens = numbered_tokens(count)
    windows = cut_windows(tokens, settings)
    assert np.concatenate([w.ids[w.owned_here] for w in windows]).tolist() == tokens.ids.tolist()
    assert np.concatenate([w.shapes[w.owned_here] for w in windows]).tolist() == tokens.shapes.tolist()
    assert (len(windows) == 1) == (count <= settings.window_tokens - 2)
    context = settings.overlap_tokens // 2
    for window in windows:
        assert len(window) <= settings.window_tokens
        assert (window.ids[0], window.ids[-1]) == (
            settings.special_tokens.first,
            settings.special_tokens.last,
        )
        around = tokens.ids[max(window.owned.start - context, 0) : window.owned.stop + context]
        assert np.isin(around, window.ids).all()
    for window in windows[1:]:
        assert (
            window.ids[1 : 1 + settings.lead_tokens].tolist() == tokens.ids[: settings.lead_tokens].tolist()
        )


@given(count=st.integers(0, 300), lead=st.integers(0, 8), overlap=st.integers(0, 9), new=st.integers(1, 40))
def test_every_token_is_owned_once_whatever_the_sizes(model, count, lead, overlap, new):
    sizes = {"window_tokens": lead + overlap + new + 3, "lead_tokens": lead, "overlap_tokens": overlap}
    check_windows(count, model.settings.model_copy(update=sizes))


def test_every_token_is_owned_once_at_each_length_up_to_three_windows(model):
    for count in range(3 * model.settings.window_tokens):
        check_windows(count, model.settings)


@pytest.mark.parametrize(("first", "stop"), [(0, 1), (150, 153), (299, 300), (100, 200)])
def test_a_marked_window_holds_the_mention_and_its_context(model, first, stop):
    tokens, context = numbered_tokens(300), model.settings.context_tokens
    window = marked_window(tokens, first, stop, model.settings)
    opening, closing = (window.shapes.tolist().index(shape) for shape in (OPEN_SHAPE, CLOSE_SHAPE))
    ids, all_ids = window.ids.tolist(), tokens.ids.tolist()
    assert ids[1:opening] == all_ids[max(first - context, 0) : first]
    assert ids[opening + 1 : closing] == all_ids[first:stop][:MAX_MENTION_TOKENS]
    assert ids[closing + 1 : -1] == all_ids[stop : stop + context]


@given(lengths=st.lists(st.integers(1, 300), max_size=30), budget=st.integers(1, 1024))
def test_batches_hold_every_window_once_and_keep_to_the_budget(lengths, budget):
    batches = list(batches_by_length(lengths, budget))
    assert sorted(position for batch in batches for position in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[p] for p in batch) <= budget for batch in batches)


def test_padding_is_masked(model):
    windows = [cut_windows(numbered_tokens(count), model.settings)[0] for count in (1, 7)]
    inputs = stacked(windows, length_step=8)
    assert inputs["mask"].tolist() == [[1] * 3 + [0] * 13, [1] * 9 + [0] * 7]
    assert inputs["ids"][inputs["mask"] > 0].tolist() == [*windows[0].ids, *windows[1].ids]
