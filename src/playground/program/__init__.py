"""The host's side of `playground run`: starting a program, recording its model traffic and deciding its calls."""
