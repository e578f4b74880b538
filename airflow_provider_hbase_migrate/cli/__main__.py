from airflow_provider_hbase_migrate.cli import main

main(prog_name="hbase-migrate")
