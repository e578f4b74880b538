"""What Airflow is told about a job: asset events, lineage, metrics and a link."""
