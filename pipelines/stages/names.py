"""The chain of stages, declared once. It imports nothing, so that Airflow reads it quickly."""

INGEST = ("parse", "fetch", "detect", "select", "describe")
DISCOVER = ("join", "propose", "rules")
DELIVER = ("index", "offer", "publish")
CHAIN = (*INGEST, *DISCOVER, *DELIVER)
IN_THE_DRIVER = ("parse", "fetch", "publish")
