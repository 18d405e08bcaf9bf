"""The host's side of `playground run`: a program of the user's, whose requests and calls come to us."""
