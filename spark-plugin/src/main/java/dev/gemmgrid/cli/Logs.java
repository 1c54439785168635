package dev.gemmgrid.cli;

import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.config.Configurator;

/** Keeps the logs of Spark and its libraries off the terminal. */
final class Logs {
  private Logs() {}

  /** Call before Spark starts. Spark sets up its usual log only if it finds none configured. */
  static void configure(boolean verbose) {
    if (!verbose) {
      Configurator.setAllLevels(LogManager.ROOT_LOGGER_NAME, Level.OFF);
      // netlib reports each native library that it does not find through the JDK's own logging.
      java.util.logging.LogManager.getLogManager().reset();
    }
  }
}
