import psutil


def test_memory_levels_off_under_fresh_words(client):
    def send(first, count):
        texts = (f"Ticket zq{number} was raised in Dublin." for number in range(first, first + count))
        assert sum(result.error is None for result in client.link_many(texts)) == count
        return psutil.Process().memory_info().rss

    warm = send(0, 1_000)
    # One kept encoding for each request would take 90 MB.
    assert send(1_000, 4_000) - warm < 32 * 2**20
