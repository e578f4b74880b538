"""Back up, restore, copy and export HBase tables from Apache Airflow."""

__version__ = "0.1.0"
