"""The stages, each as the driver runs it. `chain` puts them in order."""
