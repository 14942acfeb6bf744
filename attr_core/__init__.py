"""Attribute discovery: patches, the kNN self-join, candidates and association rules."""
