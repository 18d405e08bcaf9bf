"""What tool authors import, and the step from a signature to a schema. Runs on Python 3.10 and newer."""
