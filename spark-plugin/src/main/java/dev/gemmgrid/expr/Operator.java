package dev.gemmgrid.expr;

import dev.gemmgrid.config.Setting;
import dev.gemmgrid.config.Settings;
import java.util.List;

/** What an expression does with its inputs. It is immutable, and holds its attributes. */
public interface Operator {
  /** One whose options are not settings. */
  interface WithOwnOptions extends Operator {
    Operator withOption(String key, String value);
  }

  /** What an error about its options calls it. */
  default String title() {
    return "This operation";
  }

  default List<Setting<?>> options() {
    return Settings.OF_OPERATIONS;
  }
}
