"""The structs and the service of service.thrift."""

from pathlib import Path
from typing import Any

import thriftpy2

idl: Any = thriftpy2.load(str(Path(__file__).with_name("service.thrift")))
