"""Running work on Ray: starting or joining a cluster, model actors and tasks."""
