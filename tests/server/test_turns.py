from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink_server.turns import Turns


def turns_of(requests) -> Turns:
    """Each item is its position among `requests`, which are callers and sizes."""
    turns = Turns()
    for position, (caller, size) in enumerate(requests):
        turns.add(caller, position, size)
    return turns


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 200)), max_size=30),
    st.integers(1, 1_000),
    st.integers(1, 9),
    st.sets(st.integers(0, 29)),
)
def test_batches_fit_the_budget_and_hold_each_kept_item_once_in_order(requests, budget, most, discarded):
    turns, taken = turns_of(requests), []
    for position in discarded & set(range(len(requests))):
        turns.discard(requests[position][0], position)
    while turns:
        batch = turns.take(budget, most)
        assert len(batch) == 1 or (len(batch) <= most and sum(requests[each][1] for each in batch) <= budget)
        taken += batch
    for caller in range(4):
        own = [position for position, request in enumerate(requests) if request[0] == caller]
        assert [each for each in taken if each in own] == [each for each in own if each not in discarded]


def test_a_batch_is_filled_from_several_callers():
    assert len(turns_of((caller, 50) for caller in range(30)).take(1_000, 30)) == 20


def test_a_bulk_caller_does_not_hold_up_another():
    assert 50 in turns_of([*[("bulk", 100)] * 50, ("other", 10)]).take(200, 51)
