"""Models that the playground serves itself, on llama.cpp."""
