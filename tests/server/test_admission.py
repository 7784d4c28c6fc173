import asyncio

import pytest

from nerlink_server.admission import LARGE_REQUEST_BYTES, Admission

SMALL, LARGE = 10, LARGE_REQUEST_BYTES + 1


async def waiting_for(admission: Admission, size: int) -> asyncio.Task:
    task = asyncio.create_task(admission.enter(size))
    await asyncio.sleep(0)
    assert not task.done()
    return task


async def test_small_requests_pass_large_ones_that_wait():
    admission = Admission(places=3, large_bytes=100)
    assert admission.try_enter(LARGE)
    assert not admission.try_enter(LARGE)
    large = await waiting_for(admission, LARGE)
    await admission.enter(SMALL)
    admission.leave(LARGE)
    await large
    assert (admission.requests, admission.large_bytes) == (2, LARGE)


async def test_waiters_leave_places_to_single_calls():
    admission = Admission(places=2, large_bytes=100, kept_from_waiters=1)
    await admission.enter(SMALL)
    waiter = await waiting_for(admission, SMALL)
    assert [admission.try_enter(SMALL), admission.try_enter(SMALL)] == [True, False]
    waiter.cancel()


@pytest.mark.parametrize("granted_first", [False, True])
async def test_a_cancelled_waiter_passes_its_turn_on(granted_first):
    admission = Admission(places=1, large_bytes=100)
    await admission.enter(SMALL)
    first, second = await waiting_for(admission, SMALL), await waiting_for(admission, SMALL)
    steps = [first.cancel, lambda: admission.leave(SMALL)]
    for step in reversed(steps) if granted_first else steps:
        step()
    await asyncio.wait_for(second, 60)
    assert first.cancelled()
    assert admission.requests == 1
