"""A job as OpenLineage datasets. Only Airflow's OpenLineage provider causes this to be imported."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import column_lineage_dataset as column_lineage
from openlineage.client.facet_v2 import input_statistics_input_dataset as input_statistics
from openlineage.client.facet_v2 import output_statistics_output_dataset as output_statistics
from openlineage.client.facet_v2 import schema_dataset

from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.jobs.copy.spec import PairSpec
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec
from airflow_provider_hbase_migrate.reporting.flow import flow_of

Fields = Mapping[str, tuple[str | None, Sequence[str]]]
"""Each output field's type, if known, and the input fields that it is made from."""

_KEY = "rowkey"


def lineage_of(spec: Spec, report: Report) -> OperatorLineage[Any, Any]:
    flow = flow_of(spec, report)
    inputs = [InputDataset(*_identity(uri), facets={}) for uri in flow.inputs]
    outputs = [OutputDataset(*_identity(uri), facets={}) for uri in flow.outputs]
    # A report's counts are totals, so they describe a dataset only if it is the only one.
    counted = "rows" in report and not report.get("dry_run")
    if counted and len(inputs) == 1:
        read = input_statistics.InputStatisticsInputDatasetFacet(report.get("source_rows", report["rows"]))
        inputs[0].inputFacets = {"inputStatistics": read}
    if len(outputs) == 1:
        outputs[0].facets = _field_facets(_fields(spec), inputs[:1])
        # A sync or a repair counts what it compared, not what it wrote.
        if counted and "equal" not in report:
            written = output_statistics.OutputStatisticsOutputDatasetFacet(
                rowCount=report.get("records", report["rows"]), fileCount=report.get("files")
            )
            outputs[0].outputFacets = {"outputStatistics": written}
    return OperatorLineage(inputs=inputs, outputs=outputs)


def _identity(uri: str) -> tuple[str, str]:
    """OpenLineage's namespace and name. It knows a cluster by its address, not by a connection ID."""
    scheme, _, rest = uri.partition("://")
    if scheme == "file":
        return scheme, rest
    authority, _, name = rest.partition("/")
    if scheme == "hbase":
        connection = find_connection(authority)
        authority = min(re.sub(r"^\w+://|.*@|/.*", "", host.strip()) for host in (connection.host or "").split(","))
        if connection.port and not re.search(r":\d+$", authority):
            authority += f":{connection.port}"
    return f"{scheme}://{authority}", name or "/"


def _field_facets(fields: Fields, inputs: Sequence[InputDataset]) -> dict[str, Any]:
    if not fields:
        return {}
    schema = [schema_dataset.SchemaDatasetFacetFields(name, kind) for name, (kind, _) in fields.items()]
    origins = {
        name: column_lineage.Fields([column_lineage.InputField(source.namespace, source.name, it) for it in sources])
        for source in inputs
        for name, (_, sources) in fields.items()
        if sources
    }
    facets: dict[str, Any] = {"schema": schema_dataset.SchemaDatasetFacet(schema)}
    return facets | ({"columnLineage": column_lineage.ColumnLineageDatasetFacet(origins)} if origins else {})


def _fields(spec: Spec) -> Fields:
    """Empty unless the arguments name every column: HBase itself has no list of them."""
    match spec:
        case ExportSpec():
            return _export_fields(spec)
        case PairSpec() if spec.columns:
            return _copy_fields(spec)
        case ImportSpec() if spec.columns and not spec.family:
            layout = spec.layout()
            key: Fields = {_KEY: (None, [part.field for part in layout.key if part.field])}
            return {
                **key,
                **{str(cell): (str(cell.type) if cell.type else None, cell.fields[:1]) for cell in layout.cells},
            }
    return {}


def _export_fields(spec: ExportSpec) -> Fields:
    columns = spec.parsed_columns
    sources = {it.name: [it.cell] for it in columns} if spec.is_wide else {"value": [it.cell for it in columns]}
    sources[_KEY] = [_KEY]
    return {field.name: (str(field.type), sources.get(field.name, ())) for field in spec.records().schema}


def _copy_fields(spec: PairSpec) -> Fields:
    fields = {_KEY: (None, [_KEY])}
    for family, qualifier in spec.chosen_columns:
        target = spec.column_renames.get((family, qualifier), (spec.family_renames.get(family, family), qualifier))
        fields[escape(b":".join(target))] = None, [escape(family + b":" + qualifier)]
    return fields
