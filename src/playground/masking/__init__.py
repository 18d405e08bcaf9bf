"""Finding secrets in data and text, and replacing them. `sessions/masker.py` applies this to a session's events."""

EVERY_FIELD = "*"
