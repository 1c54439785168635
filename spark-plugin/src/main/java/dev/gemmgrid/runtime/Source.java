package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.runtime.pack.PackInput;
import java.util.function.Supplier;

/** Where a matrix comes from. Nothing is read before it is asked to open or describe itself. */
interface Source {
  PackInput open();

  String description();

  /** The matrix's frame, from that of the packed rows. */
  default Frame adjust(Frame packed) {
    return packed;
  }

  default Source withOption(String key, String value) {
    throw new GemmGridException(
        "The option \"%s\" does not apply to %s, which takes none. Set options on the product: a.multiply(b).option(...)."
            .formatted(key, description()));
  }

  /** A source without options. */
  record Plain(String description, Supplier<PackInput> opener) implements Source {
    @Override
    public PackInput open() {
      return opener.get();
    }
  }
}
