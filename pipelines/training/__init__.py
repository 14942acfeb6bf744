"""Making the shipped weights from public photos: `python -m pipelines.training --help`."""
