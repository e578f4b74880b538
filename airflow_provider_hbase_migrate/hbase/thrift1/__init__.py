"""The Thrift 1 gateway, through happybase."""
