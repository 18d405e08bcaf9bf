import gc

import pytest

from playground import gc_pause


@pytest.mark.parametrize(("long_pause", "is_walked_again"), [(-1, False), (600, True)])
def test_what_survives_a_long_collection_is_not_walked_again(monkeypatch, long_pause, is_walked_again):
    monkeypatch.setattr(gc_pause, "_LONG_PAUSE", long_pause)
    survivor = []
    gc_pause.freeze_after_long_pauses()
    try:
        gc.collect()
        assert any(each is survivor for each in gc.get_objects()) == is_walked_again
    finally:
        gc.callbacks.pop()
        gc.unfreeze()
