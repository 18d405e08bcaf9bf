"""Editing arguments."""
