"""One file for each HTTP library, which fits it to `relay.py`."""
