"""What a trained map says about its rows, as plain functions on arrays and frames."""
