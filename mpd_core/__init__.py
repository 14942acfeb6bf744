"""Main-product detection: box proposals, the PDFS graph network and its training."""
