"""The Thrift 2 gateway, over sockets or HTTP(S)."""
