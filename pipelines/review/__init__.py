"""The review app: its server, what each page reads and writes, and the pages themselves in `static`."""
