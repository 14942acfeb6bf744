"""Airflow's side. The hook and the operator need only Airflow: no Ray, no torch and no access to the data."""
