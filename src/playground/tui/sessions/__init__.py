"""The list of saved sessions, and the figures across them."""
