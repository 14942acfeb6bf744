"""Everything that touches the outside: feeds, photos, the workspace, Ray, SQL and the CLI."""
