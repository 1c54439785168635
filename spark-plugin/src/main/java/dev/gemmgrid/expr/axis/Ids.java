package dev.gemmgrid.expr.axis;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.io.Serializable;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.util.TypeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * An immutable list of ids of one orderable type, as Catalyst values. Whole numbers are held as
 * runs, so that consecutive ones cost nothing.
 */
public final class Ids implements Labels, Serializable {
  private static final long serialVersionUID = 1L;

  private final LastMatch lastMatch = new LastMatch();
  private static final Set<DataType> WHOLE_TYPES =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private final DataType type;
  private final boolean whole;
  private final Indices numbers;
  private final Object[] values;

  private Ids(DataType type, Indices numbers, Object[] values) {
    this.type = type;
    this.whole = isWhole(type);
    this.numbers = numbers;
    this.values = values;
  }

  public static Ids whole(DataType type, Indices numbers) {
    return new Ids(type, numbers, new Object[0]);
  }

  /** The longs from 0. */
  public static Ids counting(long size) {
    return whole(DataTypes.LongType, Indices.range(0, size));
  }

  public static Ids names(List<String> names) {
    return new Ids(
        DataTypes.StringType, Indices.EMPTY, names.stream().map(UTF8String::fromString).toArray());
  }

  /** The ids in a DataFrame's only column, on the driver, in the order of its rows. */
  public static Ids collect(Dataset<Row> column) {
    DataType type = column.schema().fields()[0].dataType();
    var ids = new Builder(type);
    for (InternalRow row : column.queryExecution().executedPlan().executeCollect()) {
      if (row.isNullAt(0)) {
        throw new GemmGridException("An id cannot be null.");
      }
      ids.add(row.get(0, type));
    }
    return ids.build();
  }

  /** From values as a {@code Row} holds them, which must all have one type. */
  public static Ids of(List<?> values) {
    List<Literal> literals = values.stream().map(value -> Literal$.MODULE$.apply(value)).toList();
    DataType first = literals.isEmpty() ? DataTypes.LongType : literals.get(0).dataType();
    var ids = new Builder(isWhole(first) ? DataTypes.LongType : first);
    for (Literal id : literals) {
      if (id.value() == null || !areComparable(id.dataType(), first)) {
        throw new GemmGridException(
            "The ids to select must all have one type, and none can be null.");
      }
      ids.add(id.value());
    }
    return ids.build();
  }

  public static Ids concat(DataType type, List<Ids> parts) {
    Indices numbers = Indices.concat(parts.stream().map(Ids::numbers).toList());
    return new Ids(type, numbers, parts.stream().flatMap(p -> Arrays.stream(p.values)).toArray());
  }

  public static boolean isWhole(DataType type) {
    return WHOLE_TYPES.contains(type);
  }

  /** Whether ids of two types can be equal. */
  public static boolean areComparable(DataType a, DataType b) {
    return isWhole(a) ? isWhole(b) : a.catalogString().equals(b.catalogString());
  }

  /** Spark's order of the Catalyst values of a type. */
  public static Comparator<Object> ordering(DataType type) {
    return TypeUtils.getInterpretedOrdering(type);
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public LastMatch lastMatch() {
    return lastMatch;
  }

  @Override
  public long size() {
    return whole ? numbers.size() : values.length;
  }

  @Override
  public Ids collect() {
    return this;
  }

  /** The ids, if they are whole numbers. */
  public Indices numbers() {
    return numbers;
  }

  /** An id as Catalyst holds it. */
  public Object get(long index) {
    if (!whole) {
      return values[(int) index];
    }
    long number = numbers.get(index);
    if (type.equals(DataTypes.LongType)) {
      return number;
    } else if (type.equals(DataTypes.IntegerType)) {
      return (int) number;
    } else if (type.equals(DataTypes.ShortType)) {
      return (short) number;
    }
    return (byte) number;
  }

  /** The ids as a {@code Row} would hold them. */
  public List<Object> external() {
    int size = Math.toIntExact(size());
    return new AbstractList<>() {
      @Override
      public Object get(int index) {
        return CatalystTypeConverters.convertToScala(Ids.this.get(index), type);
      }

      @Override
      public int size() {
        return size;
      }
    };
  }

  /** A Catalyst value, for an error message. */
  public static String show(Object id, DataType type) {
    return showExternal(CatalystTypeConverters.convertToScala(id, type));
  }

  static String showExternal(Object id) {
    if (id instanceof byte[] bytes) {
      return Arrays.toString(bytes);
    }
    return id instanceof String ? "\"" + id + "\"" : String.valueOf(id);
  }

  public Ids select(Indices positions) {
    return whole
        ? whole(type, numbers.select(positions))
        : new Ids(type, numbers, LongStream.of(positions.toArray()).mapToObj(this::get).toArray());
  }

  /** The positions that list the ids in ascending order; equal ids keep theirs. */
  public Indices ascending() {
    if (whole) {
      return numbers.positionsAscending();
    }
    Comparator<Object> ordering = ordering(type);
    return Indices.of(
        IntStream.range(0, values.length)
            .boxed()
            .sorted((a, b) -> ordering.compare(values[a], values[b]))
            .mapToLong(Integer::longValue)
            .toArray());
  }

  /** These ids, which are ascending, without repeats. */
  public Ids withoutRepeats() {
    var kept = new Indices.Builder();
    if (whole) {
      for (int run = 0; run < numbers.runs(); run++) {
        long at = numbers.offset(run);
        int repeats = run > 0 && numbers.get(at - 1) == numbers.first(run) ? 1 : 0;
        kept.addRun(at + repeats, numbers.length(run) - repeats);
      }
    } else {
      Comparator<Object> ordering = ordering(type);
      IntStream.range(0, values.length)
          .filter(at -> at == 0 || ordering.compare(values[at - 1], values[at]) != 0)
          .forEach(kept::add);
    }
    return select(kept.build());
  }

  /** Where a Catalyst value stands among these ids, which are ascending; negative if nowhere. */
  long find(Object id) {
    Comparator<Object> ordering =
        whole ? Comparator.comparingLong(value -> ((Number) value).longValue()) : ordering(type);
    long low = 0;
    for (long high = size(); low < high; ) {
      long middle = (low + high) >>> 1;
      if (ordering.compare(get(middle), id) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < size() && ordering.compare(get(low), id) == 0 ? low : -1;
  }

  /** The distinct ids, ascending. */
  public Ids distinct() {
    return select(ascending()).withoutRepeats();
  }

  /** The Catalyst values, for a binary search. */
  public Object[] toArray() {
    return LongStream.range(0, size()).mapToObj(this::get).toArray();
  }

  /** Collects ids from rows that may be reused. */
  public static final class Builder {
    private final DataType type;
    private final boolean whole;
    private final Indices.Builder numbers = new Indices.Builder();
    private final List<Object> values = new ArrayList<>();

    public Builder(DataType type) {
      this.type = type;
      this.whole = isWhole(type);
    }

    public void add(Object id) {
      if (whole) {
        numbers.add(((Number) id).longValue());
      } else {
        values.add(InternalRow.copyValue(id));
      }
    }

    public Ids build() {
      return new Ids(type, numbers.build(), values.toArray());
    }
  }
}
