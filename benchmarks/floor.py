"""The least that reading tables can take: fetch their cell blocks and drop them. Prints the number of cells."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
from airflow_provider_hbase_migrate.hbase.native import scanner
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.stop import Stop

if __name__ == "__main__":
    fields = json.loads(os.environ["AIRFLOW_CONN_HBASE_DEFAULT"])
    cluster = connect(Endpoint.of(Connection("floor", fields.pop("conn_type"), **fields)), Stop())
    scans = [Scan(table, region.keys, raw=True) for table in sys.argv[1:] for region in cluster.regions(table)]
    scanner._cells = lambda response, block: sum(response.cells_per_result)
    with ThreadPoolExecutor(4) as pool:
        print(sum(pool.map(lambda scan: sum(cluster._scan_once(scan)), scans)))
