def test_s3_server_stores_objects(hbase_sandbox, bucket):
    client = hbase_sandbox.s3_client()
    client.put_object(Bucket=bucket, Key="a/b", Body=b"value")
    assert client.get_object(Bucket=bucket, Key="a/b")["Body"].read() == b"value"
