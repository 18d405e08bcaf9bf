import pytest

from playground.masking.secrets import Secrets
from playground.sessions import known_keys


@pytest.fixture(autouse=True)
def no_known_keys(monkeypatch):
    """A key that an earlier test taught this process would hide a failure to find it."""
    monkeypatch.setattr(known_keys, "known", Secrets())
