"""The list of saved sessions, and the statistics across them."""
