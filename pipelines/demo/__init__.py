"""A small catalog that the project draws itself, with known truth."""
