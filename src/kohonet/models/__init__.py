"""The estimators, a family per file, and how they are saved."""
