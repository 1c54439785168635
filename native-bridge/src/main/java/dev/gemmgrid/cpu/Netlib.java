package dev.gemmgrid.cpu;

import dev.ludovic.netlib.blas.BLAS;
import java.util.logging.Level;
import java.util.logging.Logger;

/** The fastest BLAS that netlib finds: native, vectorized or plain Java. */
final class Netlib {
  static final BLAS INSTANCE = loadQuietly();

  private Netlib() {}

  /** netlib warns of each implementation that it passes over, though any of them will do. */
  private static BLAS loadQuietly() {
    Logger logger = Logger.getLogger("dev.ludovic.netlib");
    Level level = logger.getLevel();
    logger.setLevel(Level.SEVERE);
    try {
      return BLAS.getInstance();
    } finally {
      logger.setLevel(level);
    }
  }
}
