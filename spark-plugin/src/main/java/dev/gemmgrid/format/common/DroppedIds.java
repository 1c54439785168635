package dev.gemmgrid.format.common;

import java.io.Serializable;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Fingerprints of the whole-number ids that a format of positions could not hold. They stand in a
 * comment of the file, so that its positions are never taken for those ids.
 *
 * @param rows null if the rows had no such ids
 */
public record DroppedIds(@Nullable String rows, @Nullable String cols) implements Serializable {
  public static final DroppedIds NONE = new DroppedIds(null, null);

  private static final String ABSENT = "none";
  private static final Pattern COMMENT =
      Pattern.compile("gemmgrid left out ids: rows ([\\w-]+), columns ([\\w-]+)");

  /** Those that some text of a header names. */
  public static DroppedIds in(String header) {
    Matcher found = COMMENT.matcher(header);
    return found.find() ? new DroppedIds(given(found.group(1)), given(found.group(2))) : NONE;
  }

  /** Put between these two, or nothing at all if no ids were dropped. */
  public String comment(String start, String end) {
    return equals(NONE)
        ? ""
        : "%sgemmgrid left out ids: rows %s, columns %s%s"
            .formatted(
                start,
                Objects.requireNonNullElse(rows, ABSENT),
                Objects.requireNonNullElse(cols, ABSENT),
                end);
  }

  private static @Nullable String given(String word) {
    return word.equals(ABSENT) ? null : word;
  }
}
