package dev.gemmgrid.format.text;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What separates the cells of a line. A space stands for any run of spaces and tabs. */
public record Delimiter(char symbol) implements Serializable {
  public static final Delimiter TAB = new Delimiter('\t');
  public static final Delimiter SEMICOLON = new Delimiter(';');
  public static final Delimiter COMMA = new Delimiter(',');
  public static final Delimiter BLANKS = new Delimiter(' ');

  /** Those that are inferred. The later ones also turn up inside cells, so the earlier win ties. */
  public static final List<Delimiter> USUAL =
      List.of(TAB, SEMICOLON, new Delimiter('|'), COMMA, BLANKS);

  static @Nullable Delimiter parse(String text) {
    return switch (text) {
      case "tab", "\\t", "\t" -> TAB;
      case "semicolon" -> SEMICOLON;
      case "comma" -> COMMA;
      case "blanks", "space", " " -> BLANKS;
      default -> text.matches("[\\p{Punct}&&[^\".+-]]") ? new Delimiter(text.charAt(0)) : null;
    };
  }

  public String description() {
    return switch (symbol) {
      case '\t' -> "tab-separated";
      case ';' -> "semicolon-separated";
      case ',' -> "comma-separated";
      case ' ' -> "blank-separated";
      default -> "separated by " + symbol;
    };
  }
}
