"""Imports from other databases."""

from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.jobs.load.sources import MongoSpec, OpenSearchSpec, SqlSpec, TablestoreSpec
from airflow_provider_hbase_migrate.operators.load import ImportOperator

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.load.job import LoadJob
    from airflow_provider_hbase_migrate.jobs.run import Run


class SqlToHBaseOperator(ImportOperator):
    """Streams a query's rows into an HBase table. The query gets the run's window as bound parameters."""

    spec = SqlSpec
    template_ext = (".sql",)
    template_fields_renderers = {"sql": "sql"}

    def job(self, spec: SqlSpec, run: "Run") -> "LoadJob":
        from airflow_provider_hbase_migrate.hooks.sources.sql import Query, sql_hook
        from airflow_provider_hbase_migrate.jobs.load.prefetch import prefetched

        run.connection(spec.sql_conn_id)  # it says how to add one that is missing
        query, hook = Query(spec.sql, spec.parameters, spec.window, spec.source_timezone), sql_hook(spec.sql_conn_id)
        # A driver holds the GIL or waits for its server, and making cells of its batches mostly does neither.
        return spec.stream_job(run, lambda: prefetched(lambda: query.batches(hook, run.stop), run.stop), "the query")


class MongoToHBaseOperator(ImportOperator):
    """Streams the documents of a MongoDB collection into an HBase table."""

    spec = MongoSpec

    def job(self, spec: MongoSpec, run: "Run") -> "LoadJob":
        from airflow_provider_hbase_migrate.hooks.sources.mongodb import MongoHook, documents

        hook, fields = MongoHook(mongo_conn_id=spec.mongo_conn_id), () if spec.family else spec.layout().fields
        found = documents(hook, spec.database, spec.collection, spec.query, fields, spec.window_field, spec.window)
        return spec.stream_job(run, lambda: found, f"collection {spec.collection}")


class OpenSearchToHBaseOperator(ImportOperator):
    """Streams the documents of an OpenSearch or Elasticsearch index into an HBase table."""

    spec = OpenSearchSpec

    def job(self, spec: OpenSearchSpec, run: "Run") -> "LoadJob":
        from airflow_provider_hbase_migrate.hooks.sources.opensearch import documents, open_client

        client = open_client(spec.opensearch_conn_id)
        return spec.stream_job(run, lambda: documents(client, spec), f"index {spec.index}")


class TablestoreToHBaseOperator(ImportOperator):
    """Streams the rows of a Tablestore table into an HBase table."""

    spec = TablestoreSpec

    def job(self, spec: TablestoreSpec, run: "Run") -> "LoadJob":
        from airflow_provider_hbase_migrate.hooks.sources.tablestore import open_client, rows

        client = open_client(run.connection(spec.tablestore_conn_id))
        return spec.stream_job(run, lambda: rows(client, spec), f"table {spec.source_table}")
