"""The winner search, the training loops, and the places where rows live."""
