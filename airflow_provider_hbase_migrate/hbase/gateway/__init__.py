"""What the two Thrift gateways have in common."""
