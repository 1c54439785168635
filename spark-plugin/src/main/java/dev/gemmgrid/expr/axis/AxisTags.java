package dev.gemmgrid.expr.axis;

import static dev.gemmgrid.format.common.MetadataKeys.COLUMNS;
import static dev.gemmgrid.format.common.MetadataKeys.KIND;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * What a DataFrame's rows do not show of an axis, as the metadata of a column: of the ids for the
 * rows, and of the arrays for the columns. Spark keeps it through filters and views, and in Parquet
 * files, so these keys and the constants' names are a stored format. Without a kind, listed columns
 * are names, and row ids are plain ids.
 */
public final class AxisTags {
  /** A DataFrame's schema travels with every task, so it lists no more ids than this. */
  public static final int MOST_LISTED = 1 << 16;

  /** The type of the column ids, in Spark's JSON. Without it they are text. */
  private static final String TYPE = "gemmgrid.type";

  /** How many positions there were. */
  private static final String SIZE = "gemmgrid.size";

  /** The row ids in their own order, as text. */
  private static final String ORDER = "gemmgrid.order";

  /** Present if the ids' own order is that of the DataFrame's rows. We never write it. */
  private static final String IN_ROW_ORDER = "gemmgrid.in-row-order";

  private static final String CAVEAT = "gemmgrid.caveat";
  private static final String CAVEAT_KEY = "gemmgrid.caveat-key";

  private AxisTags() {}

  /** For the ids of {@code (id, values)}. */
  public static Metadata ofRows(Axis rows) {
    boolean listsOrder =
        rows.order() != null && rows.size() <= MOST_LISTED && IdText.isExact(rows.labels().type());
    // Unlisted, the ids come back ascending, which is only right if that is their order.
    boolean losesOrder = !listsOrder && hasOrderToLose(rows);
    var tags = caveat(losesOrder ? droppedOrder() : rows.caveat());
    if (rows.extent() != null) {
      tags.putLong(SIZE, rows.size());
    } else if (listsOrder && rows.hasOwnOrder()) {
      tags.putStringArray(ORDER, IdText.format(rows.present().ids()));
    }
    return tags.putString(KIND, (losesOrder ? Axis.Kind.IDS : rows.kind()).name()).build();
  }

  /** For the arrays of {@code (id, values)}. Ids beyond {@code mostListed} are left behind. */
  public static Metadata ofColumns(Axis cols, long mostListed) {
    if (cols.extent() != null) {
      var tags = caveat(cols.caveat());
      return (cols.kind() == Axis.Kind.INDICES ? tags.putString(KIND, cols.kind().name()) : tags)
          .build();
    } else if (cols.size() > mostListed) {
      return caveat(cols.isLabelled() ? dropped(cols) : cols.caveat()).build();
    }
    boolean isExact = IdText.isExact(cols.labels().type());
    return caveat(cols.caveat())
        .putString(KIND, cols.kind().name())
        .putString(TYPE, (isExact ? cols.labels().type() : DataTypes.StringType).json())
        .putStringArray(COLUMNS, IdText.format(cols.present().ids()))
        .build();
  }

  /** For the row or column ids of {@code (row, col, value)}, which keep only their values. */
  public static Metadata ofKeys(Axis axis) {
    return caveat(hasOrderToLose(axis) ? droppedOrder() : axis.caveat()).build();
  }

  /** For ids that keep the order of the DataFrame's rows. */
  public static Metadata inRowOrder() {
    return new MetadataBuilder().putBoolean(IN_ROW_ORDER, true).build();
  }

  /** For arrays with these names. */
  public static Metadata ofNames(List<String> names) {
    return new MetadataBuilder().putStringArray(COLUMNS, names.toArray(String[]::new)).build();
  }

  /** For arrays of whose ids only the type is known. */
  public static Metadata ofUnknownIds(DataType type) {
    return new MetadataBuilder().putString(TYPE, type.json()).build();
  }

  /** The fingerprint of whole numbers that an axis's positions do not show, if there are any. */
  public static @Nullable String droppedNumbers(Axis axis) {
    Caveat earlier = axis.caveat();
    if (earlier != null && earlier.cause() == Caveat.Cause.DROPPED_NUMBERS) {
      return earlier.key();
    }
    return Ids.isWhole(axis.labels().type()) && axis.isLabelled() ? fingerprint(axis) : null;
  }

  /** The reverse, for positions from a file. */
  public static Axis withDroppedNumbers(Axis positions, @Nullable String fingerprint) {
    return fingerprint == null
        ? positions
        : positions.withCaveat(Caveat.of(Caveat.Cause.DROPPED_NUMBERS, fingerprint));
  }

  public static boolean isInRowOrder(Metadata tags) {
    return tags.contains(IN_ROW_ORDER);
  }

  /** The type of the column ids, or null for positions. */
  public static @Nullable DataType columnType(Metadata tags) {
    if (tags.contains(TYPE)) {
      return DataType.fromJson(tags.getString(TYPE));
    }
    return tags.contains(COLUMNS) ? DataTypes.StringType : null;
  }

  /** The column names, if the ids are such. */
  public static List<String> columnNames(Metadata tags) {
    boolean areNames =
        tags.contains(COLUMNS)
            && kind(tags, Axis.Kind.NAMES) == Axis.Kind.NAMES
            && DataTypes.StringType.equals(columnType(tags));
    return areNames ? List.of(tags.getStringArray(COLUMNS)) : List.of();
  }

  /** Whether two columns of arrays agree on what their places stand for, as far as they say. */
  public static boolean listSameColumns(Metadata a, Metadata b) {
    return !a.contains(COLUMNS)
        || !b.contains(COLUMNS)
        || Arrays.equals(a.getStringArray(COLUMNS), b.getStringArray(COLUMNS));
  }

  /** The rows that were packed under a column of ids. A query may have dropped or added some. */
  public static Axis restoreRows(Axis packed, Metadata tags) {
    Axis rows = restoreKeys(packed, tags);
    Axis.Kind kind = kind(tags, Axis.Kind.IDS);
    if (kind == Axis.Kind.POSITIONS || kind == Axis.Kind.INDICES) {
      return tags.contains(SIZE) && tags.getLong(SIZE) == rows.size()
          ? asPositions(rows, kind)
          : rows;
    } else if (isInRowOrder(tags)) {
      Axis index = rows.as(kind).inStoredOrder();
      // As in a frame, an index that counts from 0 is no more than positions.
      return rows.labels() instanceof Ids && !index.isLabelled()
          ? asPositions(rows, Axis.Kind.INDICES)
          : index;
    } else if (!tags.contains(ORDER)) {
      return rows.as(kind);
    }
    Indices order = orderAmong(rows.labels().collect(), tags.getStringArray(ORDER));
    return order == null ? rows.withCaveat(droppedOrder()) : rows.as(kind).inOrder(order);
  }

  /** The columns that were packed by position from a column of arrays. */
  public static Axis restoreColumns(Axis packed, StructField arrays) {
    Metadata tags = arrays.metadata();
    DataType type = columnType(tags);
    if (type == null) {
      return restoreKeys(
          packed.extent() == null ? packed : packed.as(kind(tags, packed.kind())), tags);
    } else if (!tags.contains(COLUMNS)) {
      return packed.withCaveat(Caveat.of(Caveat.Cause.DROPPED_IDS, UUID.randomUUID().toString()));
    }
    Ids ids = IdText.parse(tags.getStringArray(COLUMNS), type);
    if (packed.size() != ids.size()) {
      throw new GemmGridException(
          "The column \"%s\" has arrays of %d values, but its metadata lists %d column ids under %s."
              .formatted(arrays.name(), packed.size(), ids.size(), COLUMNS));
    }
    return restoreKeys(Axis.of(ids, kind(tags, Axis.Kind.NAMES)).inStoredOrder(), tags);
  }

  /** An axis with the caveat of its column, if that has one. */
  public static Axis restoreKeys(Axis packed, Metadata tags) {
    return tags.contains(CAVEAT)
        ? packed.withCaveat(
            Caveat.of(Caveat.Cause.valueOf(tags.getString(CAVEAT)), tags.getString(CAVEAT_KEY)))
        : packed;
  }

  /** If the ids are all the numbers from 0, once each. Ids that are too mixed to tell stay ids. */
  public static Axis asPositions(Axis rows, Axis.Kind kind) {
    boolean covers =
        rows.labels() instanceof Ids ids
            && Ids.isWhole(ids.type())
            && ids.distinct().numbers().equals(Indices.range(0, ids.size()));
    return covers ? new Axis(rows.labels(), kind, rows.size(), null, rows.caveat()) : rows;
  }

  /** The places of some ids in the order of a list, or null if the list lacks one. */
  private static @Nullable Indices orderAmong(Ids ids, String[] listed) {
    Map<String, Long> ranks = new HashMap<>();
    for (String text : listed) {
      ranks.putIfAbsent(text, (long) ranks.size());
    }
    List<String> own = List.of(IdText.format(ids));
    return ranks.size() == listed.length && own.stream().allMatch(ranks::containsKey)
        ? Indices.of(own.stream().mapToLong(ranks::get).toArray()).positionsAscending()
        : null;
  }

  /** Only whole numbers at hand are worth sorting to find out. */
  private static boolean hasOrderToLose(Axis axis) {
    boolean isCheap = axis.labels() instanceof Ids ids && Ids.isWhole(ids.type());
    return axis.order() != null && (!isCheap || axis.hasOwnOrder());
  }

  private static Caveat dropped(Axis axis) {
    boolean areNumbers = Ids.isWhole(axis.labels().type());
    return Caveat.of(
        areNumbers ? Caveat.Cause.DROPPED_NUMBERS : Caveat.Cause.DROPPED_IDS, fingerprint(axis));
  }

  /** The same for any axis with these ids, in any release. */
  private static String fingerprint(Axis axis) {
    Ids ids = axis.present().ids();
    int hash =
        Ids.isWhole(ids.type())
            ? Arrays.hashCode(ids.numbers().toArray())
            : Arrays.hashCode(IdText.format(ids));
    return "%x-%08x".formatted(ids.size(), hash);
  }

  private static Caveat droppedOrder() {
    return Caveat.of(Caveat.Cause.DROPPED_ORDER, "");
  }

  private static Axis.Kind kind(Metadata tags, Axis.Kind otherwise) {
    return tags.contains(KIND) ? Axis.Kind.valueOf(tags.getString(KIND)) : otherwise;
  }

  private static MetadataBuilder caveat(@Nullable Caveat caveat) {
    var tags = new MetadataBuilder();
    String key = caveat == null ? null : caveat.key();
    return caveat == null || key == null
        ? tags
        : tags.putString(CAVEAT, caveat.cause().name()).putString(CAVEAT_KEY, key);
  }
}
