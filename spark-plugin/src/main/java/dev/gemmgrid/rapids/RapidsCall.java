package dev.gemmgrid.rapids;

import dev.gemmgrid.spark.Failures;
import dev.gemmgrid.spark.ThisJvm;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/**
 * Every call into Spark RAPIDS and cuDF. They go by reflection, since their jar is too large to
 * build against. The Maven profile {@code rapids} checks this list against that jar.
 */
enum RapidsCall {
  CONVERT("com.nvidia.spark.rapids.ColumnarRdd", "convert", "RDD", Dataset.class),
  DEVICE("ai.rapids.cudf.Cuda", "getDevice", "int"),
  IS_STARTED("ai.rapids.cudf.Rmm", "isInitialized", "boolean"),
  POOL_BYTES("ai.rapids.cudf.Rmm", "getPoolSize", "long"),
  ALLOCATED_BYTES("ai.rapids.cudf.Rmm", "getTotalBytesAllocated", "long"),
  ALLOCATE("ai.rapids.cudf.DeviceMemoryBuffer", "allocate", "DeviceMemoryBuffer", long.class),
  ADDRESS("ai.rapids.cudf.MemoryBuffer", "getAddress", "long"),
  LENGTH("ai.rapids.cudf.MemoryBuffer", "getLength", "long"),
  FREE("ai.rapids.cudf.MemoryBuffer", "close", "void"),
  COLUMN("ai.rapids.cudf.Table", "getColumn", "ColumnVector", int.class),
  CLOSE_TABLE("ai.rapids.cudf.Table", "close", "void"),
  ROWS("ai.rapids.cudf.ColumnView", "getRowCount", "long"),
  NULLS("ai.rapids.cudf.ColumnView", "getNullCount", "long"),
  DATA("ai.rapids.cudf.ColumnView", "getData", "BaseDeviceMemoryBuffer"),
  OFFSETS("ai.rapids.cudf.ColumnView", "getOffsets", "BaseDeviceMemoryBuffer"),
  VALIDITY("ai.rapids.cudf.ColumnView", "getValid", "BaseDeviceMemoryBuffer"),
  CHILD("ai.rapids.cudf.ColumnView", "getChildColumnView", "ColumnView", int.class),
  CLOSE_VIEW("ai.rapids.cudf.ColumnView", "close", "void");

  private static final Map<RapidsCall, Method> FOUND = new ConcurrentHashMap<>();

  private final String owner;
  private final String method;
  private final String result;

  @SuppressWarnings("ImmutableEnumChecker") // Never changed.
  private final Class<?>[] parameters;

  RapidsCall(String owner, String method, String result, Class<?>... parameters) {
    this.owner = owner;
    this.method = method;
    this.result = result;
    this.parameters = parameters;
  }

  /** The first call that cannot be made, or null. It loads none of cuDF's native code. */
  static @Nullable String firstMissing() {
    try {
      for (RapidsCall call : values()) {
        call.find();
      }
      return null;
    } catch (LinkageError missing) {
      return missing.getMessage();
    }
  }

  /** Calls it, and throws what it throws. A static one has no target. */
  @Nullable Object call(@Nullable Object target, Object... arguments) {
    try {
      return find().invoke(target, arguments);
    } catch (InvocationTargetException thrown) {
      throw Failures.undeclared(Objects.requireNonNullElse(thrown.getCause(), thrown));
    } catch (IllegalAccessException e) {
      throw new LinkageError(owner + "." + method, e);
    }
  }

  Object get(@Nullable Object target, Object... arguments) {
    return Objects.requireNonNull(call(target, arguments), method);
  }

  long number(@Nullable Object target) {
    return ((Number) get(target)).longValue();
  }

  Method find() {
    return FOUND.computeIfAbsent(this, RapidsCall::lookUp);
  }

  private Method lookUp() {
    try {
      Method found =
          Class.forName(owner, /* initialize= */ false, ThisJvm.classLoader())
              .getMethod(method, parameters);
      if (!found.getReturnType().getSimpleName().equals(result)) {
        throw new NoSuchMethodException(found.toString());
      }
      return found;
    } catch (ReflectiveOperationException | LinkageError e) {
      throw new LinkageError(owner + "." + method, e);
    }
  }
}
