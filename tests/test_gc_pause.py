import gc

import pytest

from playground import gc_pause


@pytest.mark.parametrize(
    ("long_pause", "cycles", "is_walked_again"), [(-1, 0, False), (600, 0, True), (-1, 10_000, True)]
)
def test_only_a_long_collection_in_vain_freezes_what_is_alive(monkeypatch, long_pause, cycles, is_walked_again):
    monkeypatch.setattr(gc_pause, "_LONG_PAUSE", long_pause)
    survivor, garbage = [], [[] for _ in range(cycles)]
    garbage.append(garbage)
    gc.collect()
    del garbage
    gc_pause.freeze_after_long_pauses()
    try:
        gc.collect()
        assert any(each is survivor for each in gc.get_objects()) == is_walked_again
    finally:
        gc.callbacks.pop()
        gc.unfreeze()
