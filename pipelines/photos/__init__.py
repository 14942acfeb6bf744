"""Getting, checking and decoding product photos."""
