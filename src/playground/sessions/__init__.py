"""Events, the file that stores them, the timeline that they fold into, and masking."""
