import com.google.gson.*;
import java.io.*;
import java.lang.reflect.UndeclaredThrowableException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.thrift2.generated.TGet;
import org.apache.hadoop.hbase.thrift2.generated.THBaseService;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.VersionInfo;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.*;

/** HBase's own client, driven by one JSON request a line. Uses only calls that 1.4, 2.4 and 2.6 share. */
public class Oracle {
  static final int BATCH = 2000;
  static final long WAIT_MS = 120_000;

  static Connection connection;
  static Admin admin;

  /** The arguments are settings, as name=value. */
  public static void main(String[] settings) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    for (String setting : settings) conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    if (conf.get("oracle.keytab") != null) {
      UserGroupInformation.loginUserFromKeytab(conf.get("oracle.principal"), conf.get("oracle.keytab"));
    }
    connection = ConnectionFactory.createConnection(conf);
    admin = connection.getAdmin();
    Gson gson = new Gson();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = input.readLine()) != null; ) {
      JsonObject request = gson.fromJson(line, JsonObject.class);
      Map<String, Object> reply = new HashMap<>();
      reply.put("id", request.get("id"));
      try {
        reply.put("result", answer(request));
      } catch (Throwable error) {
        error.printStackTrace();
        reply.put("error", (error instanceof UndeclaredThrowableException ? error.getCause() : error).toString());
      }
      System.out.write(Bytes.toBytes(gson.toJson(reply) + "\n"));
      System.out.flush();
    }
    System.exit(0);
  }

  static Object answer(JsonObject request) throws Throwable {
    TableName table = request.has("table") ? TableName.valueOf(text(request, "table")) : null;
    byte[] key = request.has("key") ? bytes(request.get("key")) : null;
    switch (text(request, "call")) {
      case "tables": return tables();
      case "describe": return describe(table);
      case "scan": return scan(table, request);
      case "regions": return regions(table);
      case "snapshots": return snapshots();
      case "get_by_secured_gateway": return getBySecuredGateway(table, key, request);
      case "to_bytes": return base64(toBytes(text(request, "type"), text(request, "text")));
      case "to_string_binary": return Bytes.toStringBinary(key);
      case "create_table": create(table, request); break;
      case "drop_table": drop(table); break;
      case "disable_table": admin.disableTable(table); break;
      case "enable_table": admin.enableTable(table); break;
      case "write": write(table, request); break;
      case "flush": admin.flush(table); break;
      case "major_compact": majorCompact(table); break;
      case "split": split(table, key); break;
      case "merge": merge(table, key); break;
      case "move": move(table, key); break;
      case "set_quota": setQuota(table, request); break;
      case "clear_quota": admin.setQuota(QuotaSettingsFactory.unthrottleTable(table)); break;
      case "grant": grant(table, request); break;
      default: throw new IllegalArgumentException("No such call: " + request.get("call"));
    }
    return null;
  }

  static void create(TableName table, JsonObject request) throws IOException {
    if (!table.getNamespaceAsString().equals("default")) {
      try {
        admin.createNamespace(NamespaceDescriptor.create(table.getNamespaceAsString()).build());
      } catch (NamespaceExistException wanted) {
        // Several tables may share a namespace.
      }
    }
    HTableDescriptor descriptor = new HTableDescriptor(table);
    for (Map.Entry<String, JsonElement> setting : request.getAsJsonObject("settings").entrySet()) {
      descriptor.setValue(setting.getKey(), setting.getValue().getAsString());
    }
    for (Map.Entry<String, JsonElement> entry : request.getAsJsonObject("families").entrySet()) {
      HColumnDescriptor family = new HColumnDescriptor(entry.getKey());
      for (Map.Entry<String, JsonElement> setting : entry.getValue().getAsJsonObject().entrySet()) {
        family.setValue(setting.getKey(), setting.getValue().getAsString());
      }
      descriptor.addFamily(family);
    }
    List<byte[]> splits = new ArrayList<>();
    for (JsonElement split : request.getAsJsonArray("splits")) splits.add(bytes(split));
    if (splits.isEmpty()) admin.createTable(descriptor);
    else admin.createTable(descriptor, splits.toArray(new byte[0][]));
  }

  static void drop(TableName table) throws IOException {
    if (!admin.tableExists(table)) return;
    if (admin.isTableEnabled(table)) admin.disableTable(table);
    admin.deleteTable(table);
  }

  static List<String> tables() throws IOException {
    List<String> names = new ArrayList<>();
    for (TableName name : admin.listTableNames()) names.add(name.getNameAsString());
    return names;
  }

  static Map<String, Object> describe(TableName table) throws IOException {
    HTableDescriptor descriptor = admin.getTableDescriptor(table);
    Map<String, Object> families = new TreeMap<>();
    for (HColumnDescriptor family : descriptor.getColumnFamilies()) {
      Map<String, String> settings = new TreeMap<>(HColumnDescriptor.getDefaultValues());
      family.getValues().forEach((k, v) -> settings.put(Bytes.toString(k.copyBytes()), Bytes.toString(v.copyBytes())));
      settings.putAll(family.getConfiguration());
      families.put(family.getNameAsString(), settings);
    }
    Map<String, String> settings = new TreeMap<>();
    descriptor.getValues().forEach((k, v) -> settings.put(Bytes.toString(k.copyBytes()), Bytes.toString(v.copyBytes())));
    settings.putAll(descriptor.getConfiguration());
    Map<String, Object> description = new HashMap<>();
    description.put("families", families);
    description.put("settings", settings);
    return description;
  }

  /** HBase promises no order between the puts and deletes of one batch, so each batch holds one kind. */
  static void write(TableName name, JsonObject request) throws Exception {
    try (Table table = connection.getTable(name)) {
      List<Mutation> batch = new ArrayList<>();
      for (JsonElement cell : request.getAsJsonArray("cells")) {
        Mutation next = mutation(cell.getAsJsonArray());
        if (request.has("ttl_ms") && next instanceof Put) next.setTTL(request.get("ttl_ms").getAsLong());
        if (batch.size() == BATCH || !batch.isEmpty() && batch.get(0).getClass() != next.getClass()) {
          table.batch(batch, new Object[batch.size()]);
          batch = new ArrayList<>();
        }
        batch.add(next);
      }
      table.batch(batch, new Object[batch.size()]);
    }
  }

  static Mutation mutation(JsonArray fields) throws IOException {
    byte[] row = bytes(fields.get(0));
    long timestamp = fields.get(3).isJsonNull() ? HConstants.LATEST_TIMESTAMP : fields.get(3).getAsLong();
    KeyValue.Type type = KeyValue.Type.codeToType(fields.get(4).getAsByte());
    Cell cell = new KeyValue(row, bytes(fields.get(1)), bytes(fields.get(2)), timestamp, type, bytes(fields.get(5)));
    return type == KeyValue.Type.Put ? new Put(row).add(cell) : new Delete(row).addDeleteMarker(cell);
  }

  static List<Object> scan(TableName name, JsonObject request) throws IOException {
    Scan scan = new Scan();
    scan.setRaw(request.get("raw").getAsBoolean());
    scan.setMaxVersions(request.has("versions") ? request.get("versions").getAsInt() : Integer.MAX_VALUE);
    if (request.has("time_range")) {
      JsonArray range = request.getAsJsonArray("time_range");
      scan.setTimeRange(range.get(0).getAsLong(), range.get(1).getAsLong());
    }
    List<Object> cells = new ArrayList<>();
    try (Table table = connection.getTable(name); ResultScanner scanner = table.getScanner(scan)) {
      for (Result row : scanner) {
        for (Cell cell : row.rawCells()) {
          cells.add(Arrays.asList(
              base64(CellUtil.cloneRow(cell)), base64(CellUtil.cloneFamily(cell)),
              base64(CellUtil.cloneQualifier(cell)), cell.getTimestamp(), cell.getTypeByte(),
              base64(CellUtil.cloneValue(cell))));
        }
      }
    }
    return cells;
  }

  static List<Object> regions(TableName table) throws IOException {
    List<Object> regions = new ArrayList<>();
    try (RegionLocator locator = connection.getRegionLocator(table)) {
      for (HRegionLocation location : locator.getAllRegionLocations()) {
        HRegionInfo region = location.getRegionInfo();
        ServerName server = location.getServerName();
        regions.add(Arrays.asList(
            base64(region.getStartKey()), base64(region.getEndKey()), base64(region.getRegionName()),
            server == null ? null : server.getPort()));
      }
    }
    return regions;
  }

  static HRegionLocation locate(TableName table, byte[] key) throws IOException {
    try (RegionLocator locator = connection.getRegionLocator(table)) {
      return locator.getRegionLocation(key, true);
    }
  }

  static boolean isBoundary(TableName table, byte[] key) throws IOException {
    return Arrays.equals(locate(table, key).getRegionInfo().getStartKey(), key);
  }

  static void majorCompact(TableName table) throws Exception {
    Callable<Boolean> isIdle = () -> admin.getCompactionState(table).toString().equals("NONE");
    admin.flush(table);
    await("earlier compactions", isIdle);
    admin.majorCompact(table);
    await("the major compaction", isIdle);
  }

  static void split(TableName table, byte[] key) throws Exception {
    reshape(table, "the split", () -> isBoundary(table, key), () -> {
      admin.splitRegion(locate(table, key).getRegionInfo().getRegionName(), key);
      return null;
    });
  }

  static void merge(TableName table, byte[] key) throws Exception {
    if (key.length == 0 || !isBoundary(table, key)) throw new IllegalArgumentException("No two regions meet there");
    reshape(table, "the merge", () -> !isBoundary(table, key), () -> {
      for (HRegionInfo left : admin.getTableRegions(table)) {
        if (Arrays.equals(left.getEndKey(), key)) {
          byte[] right = locate(table, key).getRegionInfo().getEncodedNameAsBytes();
          admin.mergeRegions(left.getEncodedNameAsBytes(), right, false);
        }
      }
      return null;
    });
  }

  /** HBase refuses, at times in silence, to split or merge a region that still reads its parents' files. */
  static void reshape(TableName table, String what, Callable<Boolean> isDone, Callable<Void> ask) throws Exception {
    admin.getTableDescriptor(table);
    await(what, () -> {
      if (isDone.call()) return true;
      try {
        ask.call();
        if (poll(isDone, 3000)) return true;
      } catch (IOException refusal) {
        refusal.printStackTrace();
      }
      admin.compact(table);
      Thread.sleep(300);
      admin.runCatalogScan();
      return false;
    });
    awaitOnline(table);
  }

  static void move(TableName table, byte[] key) throws Exception {
    HRegionLocation before = locate(table, key);
    HRegionInfo region = before.getRegionInfo();
    List<ServerName> others = new ArrayList<>(admin.getClusterStatus().getServers());
    others.remove(before.getServerName());
    if (others.isEmpty()) {
      admin.unassign(region.getRegionName(), false);
      if (!VersionInfo.getVersion().startsWith("1.")) admin.assign(region.getRegionName());  // 1.x does it unasked.
      await("the region to reopen", () -> locate(table, key).getSeqNum() != before.getSeqNum());
    } else {
      admin.move(region.getEncodedNameAsBytes(), Bytes.toBytes(others.get(0).getServerName()));
      await("the move", () -> !locate(table, key).getServerName().equals(before.getServerName()));
    }
    awaitOnline(table);
  }

  static void awaitOnline(TableName table) throws Exception {
    await("the regions to open", () -> {
      try (RegionLocator locator = connection.getRegionLocator(table)) {
        for (HRegionLocation location : locator.getAllRegionLocations()) {
          ServerName server = location.getServerName();
          if (server == null || !admin.getOnlineRegions(server).contains(location.getRegionInfo())) return false;
        }
        return true;
      }
    });
  }

  static List<String> snapshots() throws IOException {
    List<String> names = new ArrayList<>();
    admin.listSnapshots().forEach(snapshot -> names.add(snapshot.getName()));
    return names;
  }

  static void setQuota(TableName table, JsonObject request) throws IOException {
    ThrottleType kind = ThrottleType.valueOf(text(request, "kind"));
    TimeUnit per = TimeUnit.valueOf(text(request, "per"));
    admin.setQuota(QuotaSettingsFactory.throttleTable(table, kind, request.get("limit").getAsLong(), per));
  }

  static void grant(TableName table, JsonObject request) throws Throwable {
    Permission.Action[] actions = new Permission(Bytes.toBytes(text(request, "actions"))).getActions();
    AccessControlClient.grant(connection, table, text(request, "user"), null, null, actions);
  }

  static String getBySecuredGateway(TableName table, byte[] row, JsonObject request) throws Exception {
    return UserGroupInformation.getLoginUser().doAs((PrivilegedExceptionAction<String>) () -> {
      TTransport socket = new TSocket("localhost", request.get("port").getAsInt());
      Map<String, String> qop = Collections.singletonMap("javax.security.sasl.qop", "auth-conf,auth-int,auth");
      try (TTransport transport = new TSaslClientTransport("GSSAPI", null, "hbase", "localhost", qop, null, socket)) {
        transport.open();
        return base64(new THBaseService.Client(new TBinaryProtocol(transport))
            .get(ByteBuffer.wrap(table.getName()), new TGet(ByteBuffer.wrap(row))).getColumnValues().get(0).getValue());
      }
    });
  }

  static byte[] toBytes(String type, String text) {
    switch (type) {
      case "short": return Bytes.toBytes(Short.parseShort(text));
      case "int": return Bytes.toBytes(Integer.parseInt(text));
      case "long": return Bytes.toBytes(Long.parseLong(text));
      case "float": return Bytes.toBytes(Float.parseFloat(text));
      case "double": return Bytes.toBytes(Double.parseDouble(text));
      case "boolean": return Bytes.toBytes(Boolean.parseBoolean(text));
      case "decimal": return Bytes.toBytes(new BigDecimal(text));
      case "string": return Bytes.toBytes(text);
      default: throw new IllegalArgumentException("No such type: " + type);
    }
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    if (!poll(condition, WAIT_MS)) throw new IOException("Gave up waiting for " + what);
  }

  static boolean poll(Callable<Boolean> condition, long milliseconds) throws Exception {
    for (long deadline = System.currentTimeMillis() + milliseconds; !condition.call(); Thread.sleep(25)) {
      if (System.currentTimeMillis() > deadline) return false;
    }
    return true;
  }

  static String text(JsonObject request, String name) {
    return request.get(name).getAsString();
  }

  static byte[] bytes(JsonElement encoded) {
    return java.util.Base64.getDecoder().decode(encoded.getAsString());
  }

  static String base64(byte[] bytes) {
    return java.util.Base64.getEncoder().encodeToString(bytes);
  }
}
