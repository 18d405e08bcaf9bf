"""Values of any size, as text or as a tree."""
