"""One reader for each kind of file. They know no shop system: `formats.toml` describes those."""
