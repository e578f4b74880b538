"""Job files for tests."""

import json


def typed(*columns):
    """Each as "name|type"."""
    return [dict(zip(("name", "type"), column.split("|"), strict=True)) for column in columns]


def hbase_reader(table="source", columns=("rowkey|string", "d:v|string"), **more):
    return {"name": "hbase11xreader", "parameter": {"table": table, "mode": "normal", "column": typed(*columns)} | more}


def hbase_writer(table="target", columns=("d:v|string",), key="string", **more):
    """Index 0 is the row key, and the columns follow it."""
    cells = [column | {"index": index} for index, column in enumerate(typed(*columns), 1)]
    parameter = {"table": table, "mode": "normal", "rowkeyColumn": [{"index": 0, "type": key}], "column": cells}
    return {"name": "hbase11xwriter", "parameter": parameter | more}


def job(reader=None, writer=None, **setting):
    content = {"reader": reader or hbase_reader(), "writer": writer or hbase_writer()}
    return {"job": {"content": [content], "setting": setting}}


def vendor_job(source, target, source_login, target_login):
    """The settings of the vendor's guide to serverless imports. A login is an endpoint, a user and a password."""

    def config(login):
        names = ("hbase.zookeeper.quorum", "hbase.client.username", "hbase.client.password")
        client = {"hbase.client.connection.impl": "com.alibaba.hbase.client.AliHBaseUEConnection"}
        return client | dict(zip(names, login, strict=True))

    whole = {"endRowkey": "", "isBinaryRowkey": True, "startRowkey": ""}
    return job(
        hbase_reader(
            source, ("rowkey|string", "f:f0|string"), encoding="utf-8", hbaseConfig=config(source_login), range=whole
        ),
        hbase_writer(
            target,
            ("f:f0|string",),
            encoding="utf-8",
            writeBufferSize=1048576,
            hbaseConfig=config(target_login) | {"hbase.client.cu.limit": "5"},
            rowkeyColumn=[{"index": 0, "name": "rowkey", "type": "string"}],
            versionColumn={"index": "-1", "value": "123456789"},
        ),
        speed={"channel": "1"},
    )


def saved(folder, content):
    path = folder / "job.json"
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode())
    return str(path)
