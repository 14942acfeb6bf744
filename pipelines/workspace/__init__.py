"""Where runs keep their photos, caches, stage outputs, records and published tables."""
