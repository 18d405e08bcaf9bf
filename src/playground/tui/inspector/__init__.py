"""The details of whatever is selected."""
