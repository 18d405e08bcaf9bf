"""The screens for checks, provider views and evals."""
