"""The SQL copy of the published tables."""
