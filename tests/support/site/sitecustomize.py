"""Runs first in each process that a test starts. A third of a library's import goes to the cycle collector."""

import atexit
import gc

import warm_start

gc.set_threshold(50_000)
atexit.register(gc.freeze)
warm_start.begin()
