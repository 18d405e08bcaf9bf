"""Traces that other software wrote, as sessions. `trace_file.py` joins the steps, and each format has a file.

records (JSON values) -> spans and requests (`findings.py`) -> groups that belong together (`groups.py`)
-> requests and runs (`spans.py`) -> conversations (`threads.py`, `runs.py`) -> events

`sightings.py` looks for calls without the readers, so that it can name those that they missed. Both read a
repeated message once (`repeats.py`), so requests share their turns and tools, and nothing may change those.
"""
