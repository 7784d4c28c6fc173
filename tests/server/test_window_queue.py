from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink_server.window_queue import WINDOWS_PER_TURN, Waiting, WindowQueue


def waiting(caller, lengths) -> Waiting:
    return Waiting(caller, [range(length) for length in lengths])


def queue_of(texts) -> WindowQueue:
    queue = WindowQueue()
    for text in texts:
        queue.add(text)
    return queue


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.lists(st.integers(1, 200), min_size=1, max_size=20)), max_size=10
    ),
    st.integers(1, 2_000),
    st.sets(st.integers(0, 9)),
)
def test_batches_fit_the_budget_and_hold_each_kept_window_once(shapes, budget, discarded):
    texts = [waiting(*shape) for shape in shapes]
    queue = queue_of(texts)
    expected = {text: list(range(len(text.windows))) for text in texts}
    for text in (texts[position] for position in discarded if position < len(texts)):
        queue.discard(text)
        expected[text] = []
    taken = {text: [] for text in texts}
    while queue:
        batch = queue.take(budget)
        longest = max(len(text.windows[number]) for text, number in batch)
        assert len(batch) == 1 or len(batch) * longest <= budget
        for text, number in batch:
            taken[text].append(number)
    assert taken == expected


def test_a_batch_is_filled_from_several_callers():
    assert len(queue_of(waiting(caller, [50]) for caller in range(30)).take(1_000)) == 20


def test_a_bulk_caller_does_not_hold_up_another():
    small = waiting("other", [10])
    queue = queue_of([*(waiting("bulk", [100] * 50) for _ in range(50)), small])
    assert (small, 0) in queue.take(200)


def test_a_huge_text_does_not_hold_up_the_same_callers_next():
    small = waiting("caller", [10])
    queue = queue_of([waiting("caller", [100] * 1_000), small])
    assert queue.take(100 * (WINDOWS_PER_TURN + 1))[-1] == (small, 0)
