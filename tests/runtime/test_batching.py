from probekit.runtime.batching import longest_first


def test_the_batch_that_is_left_part_empty_has_the_shortest():
    lengths = [1, 5, 30, 2, 6, 2, 1, 3]
    batches = longest_first(lengths, max_tokens=12, max_items=3)
    assert list(batches) == [[2], [4, 1], [7, 3, 5], [0, 6]]
