"""happybase's structs and service, with the one field that we need and it lacks."""

import sys
from typing import Any, ClassVar

import happybase  # noqa: F401
from thriftpy2.thrift import TType

idl: Any = sys.modules["Hbase_thrift"]


class UncachedScan:
    """A `TScan` that leaves the block cache alone."""

    thrift_spec: ClassVar[Any] = idl.TScan.thrift_spec | {10: (TType.BOOL, "cacheBlocks", False)}

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields, cacheBlocks=False)
