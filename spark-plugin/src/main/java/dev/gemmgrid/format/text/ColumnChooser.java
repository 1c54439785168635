package dev.gemmgrid.format.text;

import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.Words;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Applies the options {@code id-column} and {@code columns} to the columns of a table. */
public final class ColumnChooser {
  public static final int NO_IDS = -1;

  private static final Pattern POSITION = Pattern.compile("\\d{1,9}");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,9})-(\\d{1,9})?");
  private static final Pattern ID_NAME = Pattern.compile("(?i)#|id|index|row[ _]?id|unnamed: 0");

  private final Location file;
  private final ReadOptions options;
  private final int width;
  private final List<String> names;
  private final Map<String, Integer> positions = new HashMap<>();

  /** The list of names is empty for a table that has none. */
  public ColumnChooser(Location file, ReadOptions options, int width, List<String> names) {
    this.file = file;
    this.options = options;
    this.width = width;
    this.names = names;
    for (int column = 0; column < names.size(); column++) {
      positions.putIfAbsent(names.get(column), column);
    }
  }

  /** Whether a first column of this name more likely holds ids than values. */
  public static boolean suggestsIds(String name) {
    return ID_NAME.matcher(name).matches();
  }

  /** Whether the names only count the columns, as those that pandas makes up do. */
  public static boolean arePositions(List<String> names) {
    return IntStream.range(0, names.size()).allMatch(i -> names.get(i).equals(String.valueOf(i)));
  }

  /** The id column that the user chose, or else the inferred one; either may be {@link #NO_IDS}. */
  public int idColumn(IntSupplier inferred) {
    if (options.idColumn().isPresent()) {
      String choice = options.idColumn().get();
      return choice.equals("none") ? NO_IDS : find("id-column", choice);
    }
    int column = inferred.getAsInt();
    if (column == NO_IDS
        && options.columns().isEmpty()
        && width > 1
        && !names.isEmpty()
        && suggestsIds(names.get(0))) {
      throw file.error(
          "the column %s may hold ids or values. Give the read option id-column=0 or id-column=none."
              .formatted(Words.quote(names.get(0))));
    }
    return column;
  }

  /** The columns that make up the matrix, in its order. */
  public List<Integer> valueColumns(int idColumn) {
    if (options.columns().isEmpty()) {
      if (width == 1 && idColumn == 0) {
        throw file.error("its only column holds the ids, which leaves no values.");
      }
      return IntStream.range(0, width).filter(column -> column != idColumn).boxed().toList();
    }
    List<Integer> chosen = new ArrayList<>();
    BitSet seen = new BitSet();
    for (String item : options.columns().get().split(",", -1)) {
      for (int column : expand(item.strip())) {
        if (column == idColumn) {
          throw file.error(
              "the read option columns includes %s, which holds the ids. Leave it out, or give id-column=none."
                  .formatted(label(names, column)));
        }
        if (seen.get(column)) {
          throw file.error("the read option columns lists " + label(names, column) + " twice.");
        }
        seen.set(column);
        chosen.add(column);
      }
    }
    return chosen;
  }

  /** A column as messages name it. */
  public static String label(List<String> names, int column) {
    boolean named = column < names.size() && !names.get(column).isEmpty();
    return "column " + column + (named ? " (" + Words.quote(names.get(column)) + ")" : "");
  }

  /** How many of the columns are values, for a description. */
  public String describe(int idColumn, List<Integer> valueColumns) {
    int available = idColumn == NO_IDS ? width : width - 1;
    return (idColumn == NO_IDS ? "no ids" : "ids in " + label(names, idColumn))
        + ", "
        + (valueColumns.size() < available ? valueColumns.size() + " of " : "")
        + Words.count(available, "value column");
  }

  private int[] expand(String item) {
    Matcher range = RANGE.matcher(item);
    if (positions.containsKey(item) || !range.matches()) {
      return new int[] {find("columns", item)};
    }
    int first = find("columns", range.group(1));
    int last = range.group(2) == null ? width - 1 : find("columns", range.group(2));
    if (last < first) {
      throw file.error("the range " + item + " in the read option columns runs backwards.");
    }
    return IntStream.rangeClosed(first, last).toArray();
  }

  private int find(String option, String item) {
    if (POSITION.matcher(item).matches() && Integer.parseInt(item) < width) {
      return Integer.parseInt(item);
    }
    Integer named = positions.get(item);
    if (named == null) {
      throw file.error(
          "the read option %s asks for %s, but the columns are 0 to %d%s."
              .formatted(
                  option,
                  Words.quote(item),
                  width - 1,
                  names.isEmpty() ? " and have no names" : ", named " + Words.quote(names)));
    }
    return named;
  }
}
