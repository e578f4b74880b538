from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Pair(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: bytes
    value: bytes
    def __init__(self, name: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class TableName(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class RegionName(_message.Message):
    __slots__ = ("kind", "name")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    kind: int
    name: bytes
    def __init__(self, kind: _Optional[int] = ..., name: _Optional[bytes] = ...) -> None: ...

class ConnectionHeader(_message.Message):
    __slots__ = ("user", "service", "codec", "version")
    class User(_message.Message):
        __slots__ = ("name",)
        NAME_FIELD_NUMBER: _ClassVar[int]
        name: str
        def __init__(self, name: _Optional[str] = ...) -> None: ...
    class Version(_message.Message):
        __slots__ = ("version", "url", "revision", "user", "date", "checksum", "major", "minor")
        VERSION_FIELD_NUMBER: _ClassVar[int]
        URL_FIELD_NUMBER: _ClassVar[int]
        REVISION_FIELD_NUMBER: _ClassVar[int]
        USER_FIELD_NUMBER: _ClassVar[int]
        DATE_FIELD_NUMBER: _ClassVar[int]
        CHECKSUM_FIELD_NUMBER: _ClassVar[int]
        MAJOR_FIELD_NUMBER: _ClassVar[int]
        MINOR_FIELD_NUMBER: _ClassVar[int]
        version: str
        url: str
        revision: str
        user: str
        date: str
        checksum: str
        major: int
        minor: int
        def __init__(self, version: _Optional[str] = ..., url: _Optional[str] = ..., revision: _Optional[str] = ..., user: _Optional[str] = ..., date: _Optional[str] = ..., checksum: _Optional[str] = ..., major: _Optional[int] = ..., minor: _Optional[int] = ...) -> None: ...
    USER_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    user: ConnectionHeader.User
    service: str
    codec: str
    version: ConnectionHeader.Version
    def __init__(self, user: _Optional[_Union[ConnectionHeader.User, _Mapping]] = ..., service: _Optional[str] = ..., codec: _Optional[str] = ..., version: _Optional[_Union[ConnectionHeader.Version, _Mapping]] = ...) -> None: ...

class CellBlock(_message.Message):
    __slots__ = ("length",)
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    length: int
    def __init__(self, length: _Optional[int] = ...) -> None: ...

class RequestHeader(_message.Message):
    __slots__ = ("call_id", "method", "has_request", "cell_block", "timeout_ms")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    HAS_REQUEST_FIELD_NUMBER: _ClassVar[int]
    CELL_BLOCK_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    call_id: int
    method: str
    has_request: bool
    cell_block: CellBlock
    timeout_ms: int
    def __init__(self, call_id: _Optional[int] = ..., method: _Optional[str] = ..., has_request: bool = ..., cell_block: _Optional[_Union[CellBlock, _Mapping]] = ..., timeout_ms: _Optional[int] = ...) -> None: ...

class ResponseHeader(_message.Message):
    __slots__ = ("call_id", "failure", "cell_block")
    class Failure(_message.Message):
        __slots__ = ("class_name", "trace", "do_not_retry")
        CLASS_NAME_FIELD_NUMBER: _ClassVar[int]
        TRACE_FIELD_NUMBER: _ClassVar[int]
        DO_NOT_RETRY_FIELD_NUMBER: _ClassVar[int]
        class_name: bytes
        trace: bytes
        do_not_retry: bool
        def __init__(self, class_name: _Optional[bytes] = ..., trace: _Optional[bytes] = ..., do_not_retry: bool = ...) -> None: ...
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    CELL_BLOCK_FIELD_NUMBER: _ClassVar[int]
    call_id: int
    failure: ResponseHeader.Failure
    cell_block: CellBlock
    def __init__(self, call_id: _Optional[int] = ..., failure: _Optional[_Union[ResponseHeader.Failure, _Mapping]] = ..., cell_block: _Optional[_Union[CellBlock, _Mapping]] = ...) -> None: ...

class ServerNode(_message.Message):
    __slots__ = ("server",)
    class Server(_message.Message):
        __slots__ = ("host", "port")
        HOST_FIELD_NUMBER: _ClassVar[int]
        PORT_FIELD_NUMBER: _ClassVar[int]
        host: str
        port: int
        def __init__(self, host: _Optional[str] = ..., port: _Optional[int] = ...) -> None: ...
    SERVER_FIELD_NUMBER: _ClassVar[int]
    server: ServerNode.Server
    def __init__(self, server: _Optional[_Union[ServerNode.Server, _Mapping]] = ...) -> None: ...

class ClusterId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class RegionInfo(_message.Message):
    __slots__ = ("start_key", "end_key", "offline", "split")
    START_KEY_FIELD_NUMBER: _ClassVar[int]
    END_KEY_FIELD_NUMBER: _ClassVar[int]
    OFFLINE_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    start_key: bytes
    end_key: bytes
    offline: bool
    split: bool
    def __init__(self, start_key: _Optional[bytes] = ..., end_key: _Optional[bytes] = ..., offline: bool = ..., split: bool = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("name", "serialized")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SERIALIZED_FIELD_NUMBER: _ClassVar[int]
    name: str
    serialized: bytes
    def __init__(self, name: _Optional[str] = ..., serialized: _Optional[bytes] = ...) -> None: ...

class FilterList(_message.Message):
    __slots__ = ("operator", "filters")
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    operator: int
    filters: _containers.RepeatedCompositeFieldContainer[Filter]
    def __init__(self, operator: _Optional[int] = ..., filters: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ...) -> None: ...

class KeyOnlyFilter(_message.Message):
    __slots__ = ("length_as_value",)
    LENGTH_AS_VALUE_FIELD_NUMBER: _ClassVar[int]
    length_as_value: bool
    def __init__(self, length_as_value: bool = ...) -> None: ...

class QualifierFilter(_message.Message):
    __slots__ = ("comparison",)
    class Comparison(_message.Message):
        __slots__ = ("operator", "comparator")
        OPERATOR_FIELD_NUMBER: _ClassVar[int]
        COMPARATOR_FIELD_NUMBER: _ClassVar[int]
        operator: int
        comparator: Pair
        def __init__(self, operator: _Optional[int] = ..., comparator: _Optional[_Union[Pair, _Mapping]] = ...) -> None: ...
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    comparison: QualifierFilter.Comparison
    def __init__(self, comparison: _Optional[_Union[QualifierFilter.Comparison, _Mapping]] = ...) -> None: ...

class BinaryComparator(_message.Message):
    __slots__ = ("operand",)
    class Operand(_message.Message):
        __slots__ = ("value",)
        VALUE_FIELD_NUMBER: _ClassVar[int]
        value: bytes
        def __init__(self, value: _Optional[bytes] = ...) -> None: ...
    OPERAND_FIELD_NUMBER: _ClassVar[int]
    operand: BinaryComparator.Operand
    def __init__(self, operand: _Optional[_Union[BinaryComparator.Operand, _Mapping]] = ...) -> None: ...

class MultiRowRangeFilter(_message.Message):
    __slots__ = ("ranges",)
    class Range(_message.Message):
        __slots__ = ("start", "with_start", "stop", "with_stop")
        START_FIELD_NUMBER: _ClassVar[int]
        WITH_START_FIELD_NUMBER: _ClassVar[int]
        STOP_FIELD_NUMBER: _ClassVar[int]
        WITH_STOP_FIELD_NUMBER: _ClassVar[int]
        start: bytes
        with_start: bool
        stop: bytes
        with_stop: bool
        def __init__(self, start: _Optional[bytes] = ..., with_start: bool = ..., stop: _Optional[bytes] = ..., with_stop: bool = ...) -> None: ...
    RANGES_FIELD_NUMBER: _ClassVar[int]
    ranges: _containers.RepeatedCompositeFieldContainer[MultiRowRangeFilter.Range]
    def __init__(self, ranges: _Optional[_Iterable[_Union[MultiRowRangeFilter.Range, _Mapping]]] = ...) -> None: ...

class Scan(_message.Message):
    __slots__ = ("columns", "attributes", "start_row", "stop_row", "filter", "times", "max_versions", "cache_blocks", "max_result_size", "allow_partial_results")
    class Column(_message.Message):
        __slots__ = ("family", "qualifiers")
        FAMILY_FIELD_NUMBER: _ClassVar[int]
        QUALIFIERS_FIELD_NUMBER: _ClassVar[int]
        family: bytes
        qualifiers: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, family: _Optional[bytes] = ..., qualifiers: _Optional[_Iterable[bytes]] = ...) -> None: ...
    class Times(_message.Message):
        __slots__ = ("start", "end")
        START_FIELD_NUMBER: _ClassVar[int]
        END_FIELD_NUMBER: _ClassVar[int]
        start: int
        end: int
        def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    START_ROW_FIELD_NUMBER: _ClassVar[int]
    STOP_ROW_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    MAX_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    CACHE_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    MAX_RESULT_SIZE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_PARTIAL_RESULTS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Scan.Column]
    attributes: _containers.RepeatedCompositeFieldContainer[Pair]
    start_row: bytes
    stop_row: bytes
    filter: Filter
    times: Scan.Times
    max_versions: int
    cache_blocks: bool
    max_result_size: int
    allow_partial_results: bool
    def __init__(self, columns: _Optional[_Iterable[_Union[Scan.Column, _Mapping]]] = ..., attributes: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., start_row: _Optional[bytes] = ..., stop_row: _Optional[bytes] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ..., times: _Optional[_Union[Scan.Times, _Mapping]] = ..., max_versions: _Optional[int] = ..., cache_blocks: bool = ..., max_result_size: _Optional[int] = ..., allow_partial_results: bool = ...) -> None: ...

class ScanRequest(_message.Message):
    __slots__ = ("region", "scan", "scanner_id", "rows", "close", "sequence", "handles_partials", "handles_heartbeats")
    REGION_FIELD_NUMBER: _ClassVar[int]
    SCAN_FIELD_NUMBER: _ClassVar[int]
    SCANNER_ID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CLOSE_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    HANDLES_PARTIALS_FIELD_NUMBER: _ClassVar[int]
    HANDLES_HEARTBEATS_FIELD_NUMBER: _ClassVar[int]
    region: RegionName
    scan: Scan
    scanner_id: int
    rows: int
    close: bool
    sequence: int
    handles_partials: bool
    handles_heartbeats: bool
    def __init__(self, region: _Optional[_Union[RegionName, _Mapping]] = ..., scan: _Optional[_Union[Scan, _Mapping]] = ..., scanner_id: _Optional[int] = ..., rows: _Optional[int] = ..., close: bool = ..., sequence: _Optional[int] = ..., handles_partials: bool = ..., handles_heartbeats: bool = ...) -> None: ...

class ScanResponse(_message.Message):
    __slots__ = ("cells_per_result", "scanner_id", "more_results", "inline_results", "partial", "more_in_region")
    CELLS_PER_RESULT_FIELD_NUMBER: _ClassVar[int]
    SCANNER_ID_FIELD_NUMBER: _ClassVar[int]
    MORE_RESULTS_FIELD_NUMBER: _ClassVar[int]
    INLINE_RESULTS_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    MORE_IN_REGION_FIELD_NUMBER: _ClassVar[int]
    cells_per_result: _containers.RepeatedScalarFieldContainer[int]
    scanner_id: int
    more_results: bool
    inline_results: _containers.RepeatedCompositeFieldContainer[Empty]
    partial: _containers.RepeatedScalarFieldContainer[bool]
    more_in_region: bool
    def __init__(self, cells_per_result: _Optional[_Iterable[int]] = ..., scanner_id: _Optional[int] = ..., more_results: bool = ..., inline_results: _Optional[_Iterable[_Union[Empty, _Mapping]]] = ..., partial: _Optional[_Iterable[bool]] = ..., more_in_region: bool = ...) -> None: ...

class RegionAction(_message.Message):
    __slots__ = ("region",)
    REGION_FIELD_NUMBER: _ClassVar[int]
    region: RegionName
    def __init__(self, region: _Optional[_Union[RegionName, _Mapping]] = ...) -> None: ...

class MultiRequest(_message.Message):
    __slots__ = ("region_actions",)
    REGION_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    region_actions: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, region_actions: _Optional[_Iterable[bytes]] = ...) -> None: ...

class MultiResponse(_message.Message):
    __slots__ = ("regions",)
    class Outcome(_message.Message):
        __slots__ = ("failure",)
        FAILURE_FIELD_NUMBER: _ClassVar[int]
        failure: Pair
        def __init__(self, failure: _Optional[_Union[Pair, _Mapping]] = ...) -> None: ...
    class RegionOutcome(_message.Message):
        __slots__ = ("outcomes", "failure")
        OUTCOMES_FIELD_NUMBER: _ClassVar[int]
        FAILURE_FIELD_NUMBER: _ClassVar[int]
        outcomes: _containers.RepeatedCompositeFieldContainer[MultiResponse.Outcome]
        failure: Pair
        def __init__(self, outcomes: _Optional[_Iterable[_Union[MultiResponse.Outcome, _Mapping]]] = ..., failure: _Optional[_Union[Pair, _Mapping]] = ...) -> None: ...
    REGIONS_FIELD_NUMBER: _ClassVar[int]
    regions: _containers.RepeatedCompositeFieldContainer[MultiResponse.RegionOutcome]
    def __init__(self, regions: _Optional[_Iterable[_Union[MultiResponse.RegionOutcome, _Mapping]]] = ...) -> None: ...

class BulkLoadRequest(_message.Message):
    __slots__ = ("region", "files", "assign_sequence")
    REGION_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    ASSIGN_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    region: RegionName
    files: _containers.RepeatedCompositeFieldContainer[Pair]
    assign_sequence: bool
    def __init__(self, region: _Optional[_Union[RegionName, _Mapping]] = ..., files: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., assign_sequence: bool = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("yes",)
    YES_FIELD_NUMBER: _ClassVar[int]
    yes: bool
    def __init__(self, yes: bool = ...) -> None: ...

class FamilySchema(_message.Message):
    __slots__ = ("name", "attributes", "configuration")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    CONFIGURATION_FIELD_NUMBER: _ClassVar[int]
    name: bytes
    attributes: _containers.RepeatedCompositeFieldContainer[Pair]
    configuration: _containers.RepeatedCompositeFieldContainer[Pair]
    def __init__(self, name: _Optional[bytes] = ..., attributes: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., configuration: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ...) -> None: ...

class TableSchema(_message.Message):
    __slots__ = ("table", "attributes", "families", "configuration")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    FAMILIES_FIELD_NUMBER: _ClassVar[int]
    CONFIGURATION_FIELD_NUMBER: _ClassVar[int]
    table: TableName
    attributes: _containers.RepeatedCompositeFieldContainer[Pair]
    families: _containers.RepeatedCompositeFieldContainer[FamilySchema]
    configuration: _containers.RepeatedCompositeFieldContainer[Pair]
    def __init__(self, table: _Optional[_Union[TableName, _Mapping]] = ..., attributes: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., families: _Optional[_Iterable[_Union[FamilySchema, _Mapping]]] = ..., configuration: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ...) -> None: ...

class TableNames(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[TableName]
    def __init__(self, tables: _Optional[_Iterable[_Union[TableName, _Mapping]]] = ...) -> None: ...

class TableSchemas(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[TableSchema]
    def __init__(self, tables: _Optional[_Iterable[_Union[TableSchema, _Mapping]]] = ...) -> None: ...

class TableRequest(_message.Message):
    __slots__ = ("table", "nonce_group", "nonce")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    NONCE_GROUP_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    table: TableName
    nonce_group: int
    nonce: int
    def __init__(self, table: _Optional[_Union[TableName, _Mapping]] = ..., nonce_group: _Optional[int] = ..., nonce: _Optional[int] = ...) -> None: ...

class TruncateRequest(_message.Message):
    __slots__ = ("table", "keep_splits", "nonce_group", "nonce")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEEP_SPLITS_FIELD_NUMBER: _ClassVar[int]
    NONCE_GROUP_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    table: TableName
    keep_splits: bool
    nonce_group: int
    nonce: int
    def __init__(self, table: _Optional[_Union[TableName, _Mapping]] = ..., keep_splits: bool = ..., nonce_group: _Optional[int] = ..., nonce: _Optional[int] = ...) -> None: ...

class TableStateResponse(_message.Message):
    __slots__ = ("state",)
    class State(_message.Message):
        __slots__ = ("code",)
        CODE_FIELD_NUMBER: _ClassVar[int]
        code: int
        def __init__(self, code: _Optional[int] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    state: TableStateResponse.State
    def __init__(self, state: _Optional[_Union[TableStateResponse.State, _Mapping]] = ...) -> None: ...

class CreateTableRequest(_message.Message):
    __slots__ = ("schema", "splits", "nonce_group", "nonce")
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    NONCE_GROUP_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    schema: TableSchema
    splits: _containers.RepeatedScalarFieldContainer[bytes]
    nonce_group: int
    nonce: int
    def __init__(self, schema: _Optional[_Union[TableSchema, _Mapping]] = ..., splits: _Optional[_Iterable[bytes]] = ..., nonce_group: _Optional[int] = ..., nonce: _Optional[int] = ...) -> None: ...

class Namespace(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class Namespaces(_message.Message):
    __slots__ = ("namespaces",)
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    namespaces: _containers.RepeatedCompositeFieldContainer[Namespace]
    def __init__(self, namespaces: _Optional[_Iterable[_Union[Namespace, _Mapping]]] = ...) -> None: ...

class Procedure(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class ProcedureResult(_message.Message):
    __slots__ = ("state", "failure")
    class Failure(_message.Message):
        __slots__ = ("cause",)
        CAUSE_FIELD_NUMBER: _ClassVar[int]
        cause: Pair
        def __init__(self, cause: _Optional[_Union[Pair, _Mapping]] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    state: int
    failure: ProcedureResult.Failure
    def __init__(self, state: _Optional[int] = ..., failure: _Optional[_Union[ProcedureResult.Failure, _Mapping]] = ...) -> None: ...

class Snapshot(_message.Message):
    __slots__ = ("name", "table")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    table: str
    def __init__(self, name: _Optional[str] = ..., table: _Optional[str] = ...) -> None: ...

class Snapshots(_message.Message):
    __slots__ = ("snapshots",)
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    snapshots: _containers.RepeatedCompositeFieldContainer[Snapshot]
    def __init__(self, snapshots: _Optional[_Iterable[_Union[Snapshot, _Mapping]]] = ...) -> None: ...

class CloneRequest(_message.Message):
    __slots__ = ("snapshot", "nonce_group", "nonce")
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    NONCE_GROUP_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    snapshot: Snapshot
    nonce_group: int
    nonce: int
    def __init__(self, snapshot: _Optional[_Union[Snapshot, _Mapping]] = ..., nonce_group: _Optional[int] = ..., nonce: _Optional[int] = ...) -> None: ...

class ClusterStatusRequest(_message.Message):
    __slots__ = ("options",)
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    options: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, options: _Optional[_Iterable[int]] = ...) -> None: ...

class ClusterStatusResponse(_message.Message):
    __slots__ = ("status",)
    class RegionLoad(_message.Message):
        __slots__ = ("region", "uncompressed_mb", "file_mb", "memory_mb")
        REGION_FIELD_NUMBER: _ClassVar[int]
        UNCOMPRESSED_MB_FIELD_NUMBER: _ClassVar[int]
        FILE_MB_FIELD_NUMBER: _ClassVar[int]
        MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
        region: RegionName
        uncompressed_mb: int
        file_mb: int
        memory_mb: int
        def __init__(self, region: _Optional[_Union[RegionName, _Mapping]] = ..., uncompressed_mb: _Optional[int] = ..., file_mb: _Optional[int] = ..., memory_mb: _Optional[int] = ...) -> None: ...
    class Load(_message.Message):
        __slots__ = ("regions",)
        REGIONS_FIELD_NUMBER: _ClassVar[int]
        regions: _containers.RepeatedCompositeFieldContainer[ClusterStatusResponse.RegionLoad]
        def __init__(self, regions: _Optional[_Iterable[_Union[ClusterStatusResponse.RegionLoad, _Mapping]]] = ...) -> None: ...
    class Server(_message.Message):
        __slots__ = ("load",)
        LOAD_FIELD_NUMBER: _ClassVar[int]
        load: ClusterStatusResponse.Load
        def __init__(self, load: _Optional[_Union[ClusterStatusResponse.Load, _Mapping]] = ...) -> None: ...
    class Status(_message.Message):
        __slots__ = ("servers",)
        SERVERS_FIELD_NUMBER: _ClassVar[int]
        servers: _containers.RepeatedCompositeFieldContainer[ClusterStatusResponse.Server]
        def __init__(self, servers: _Optional[_Iterable[_Union[ClusterStatusResponse.Server, _Mapping]]] = ...) -> None: ...
    STATUS_FIELD_NUMBER: _ClassVar[int]
    status: ClusterStatusResponse.Status
    def __init__(self, status: _Optional[_Union[ClusterStatusResponse.Status, _Mapping]] = ...) -> None: ...

class FileInfoProto(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Pair]
    def __init__(self, entries: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ...) -> None: ...

class FileTrailerProto(_message.Message):
    __slots__ = ("file_info_offset", "load_on_open_data_offset", "uncompressed_data_index_size", "total_uncompressed_bytes", "data_index_count", "meta_index_count", "entry_count", "num_data_index_levels", "first_data_block_offset", "last_data_block_offset", "comparator_class_name", "compression_codec")
    FILE_INFO_OFFSET_FIELD_NUMBER: _ClassVar[int]
    LOAD_ON_OPEN_DATA_OFFSET_FIELD_NUMBER: _ClassVar[int]
    UNCOMPRESSED_DATA_INDEX_SIZE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_UNCOMPRESSED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATA_INDEX_COUNT_FIELD_NUMBER: _ClassVar[int]
    META_INDEX_COUNT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    NUM_DATA_INDEX_LEVELS_FIELD_NUMBER: _ClassVar[int]
    FIRST_DATA_BLOCK_OFFSET_FIELD_NUMBER: _ClassVar[int]
    LAST_DATA_BLOCK_OFFSET_FIELD_NUMBER: _ClassVar[int]
    COMPARATOR_CLASS_NAME_FIELD_NUMBER: _ClassVar[int]
    COMPRESSION_CODEC_FIELD_NUMBER: _ClassVar[int]
    file_info_offset: int
    load_on_open_data_offset: int
    uncompressed_data_index_size: int
    total_uncompressed_bytes: int
    data_index_count: int
    meta_index_count: int
    entry_count: int
    num_data_index_levels: int
    first_data_block_offset: int
    last_data_block_offset: int
    comparator_class_name: str
    compression_codec: int
    def __init__(self, file_info_offset: _Optional[int] = ..., load_on_open_data_offset: _Optional[int] = ..., uncompressed_data_index_size: _Optional[int] = ..., total_uncompressed_bytes: _Optional[int] = ..., data_index_count: _Optional[int] = ..., meta_index_count: _Optional[int] = ..., entry_count: _Optional[int] = ..., num_data_index_levels: _Optional[int] = ..., first_data_block_offset: _Optional[int] = ..., last_data_block_offset: _Optional[int] = ..., comparator_class_name: _Optional[str] = ..., compression_codec: _Optional[int] = ...) -> None: ...
