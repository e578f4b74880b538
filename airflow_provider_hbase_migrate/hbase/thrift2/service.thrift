// The part of HBase's Thrift 2 service that we use. Only method names, field numbers and types go over the wire.

struct TimeRange { 1: i64 start, 2: i64 stop }
struct Column { 1: binary family, 2: binary qualifier, 3: i64 timestamp }
struct Cell { 1: binary family, 2: binary qualifier, 3: binary value, 4: i64 timestamp, 6: byte type }
struct Result { 1: binary row, 2: list<Cell> cells }

struct Scan {
  1: binary start, 2: binary stop, 3: list<Column> columns, 4: i32 caching, 5: i32 versions, 6: TimeRange times,
  7: binary filter, 8: i32 batch, 9: map<binary, binary> attributes, 12: bool cache_blocks
}
struct Get {
  1: binary row, 2: list<Column> columns, 4: TimeRange times, 5: i32 versions,
  6: binary filter, 7: map<binary, binary> attributes, 11: bool cache_blocks
}
struct Put { 1: binary row, 2: list<Cell> cells, 6: i32 durability }
struct Delete { 1: binary row, 2: list<Column> columns, 4: i32 kind, 7: i32 durability }

struct Region { 3: binary start }
struct Location { 2: Region region }

struct Name { 1: binary space, 2: binary table }
struct Family { 1: binary name, 2: map<binary, binary> attributes, 3: map<string, string> configuration }
struct Table { 1: Name name, 2: list<Family> families, 3: map<binary, binary> attributes }
struct Namespace { 1: string name }

exception Failure { 1: string message, 2: bool can_retry }
exception BadArgument { 1: string message }

service Gateway {
  i32 getThriftServerType()
  string getClusterId()
  list<binary> getTableNames() throws (1: Failure io)  // only Thrift 1 has it, which tells the two apart

  i32 openScanner(1: binary table, 2: Scan scan) throws (1: Failure io)
  list<Result> getScannerRows(1: i32 scanner, 2: i32 count) throws (1: Failure io, 2: BadArgument ia)
  void closeScanner(1: i32 scanner) throws (1: Failure io, 2: BadArgument ia)
  list<Result> getScannerResults(1: binary table, 2: Scan scan, 3: i32 count) throws (1: Failure io)
  list<Result> getMultiple(1: binary table, 2: list<Get> gets) throws (1: Failure io)

  void putMultiple(1: binary table, 2: list<Put> puts) throws (1: Failure io)
  list<Delete> deleteMultiple(1: binary table, 2: list<Delete> deletes) throws (1: Failure io)

  list<Location> getAllRegionLocations(1: binary table) throws (1: Failure io)
  list<Name> getTableNamesByPattern(1: string pattern, 2: bool with_system_tables) throws (1: Failure io)
  Table getTableDescriptor(1: Name name) throws (1: Failure io)
  bool tableExists(1: Name name) throws (1: Failure io)
  bool isTableEnabled(1: Name name) throws (1: Failure io)
  Namespace getNamespaceDescriptor(1: string name) throws (1: Failure io)
  void createNamespace(1: Namespace space) throws (1: Failure io)
  void createTable(1: Table table, 2: list<binary> splits) throws (1: Failure io)
  void disableTable(1: Name name) throws (1: Failure io)
  void deleteTable(1: Name name) throws (1: Failure io)
}
