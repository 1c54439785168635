package dev.gemmgrid.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class SparkLauncherTest {
  @Test
  void embeddedSparkIsLocalAndQuiet() {
    SparkConf conf = configuration(null, Map.of(), Map.of());
    assertEquals("local[*]", conf.get("spark.master"));
    assertEquals("false", conf.get("spark.ui.enabled"));
    assertEquals("127.0.0.1", conf.get("spark.driver.host"));
    assertEquals("dev.gemmgrid.GemmGridPlugin", conf.get("spark.plugins"));
  }

  @Test
  void theDefaultMasterWidensForRanksButAGivenOneDoesNot() {
    assertEquals(
        "local[999]", configuration(null, Map.of(), Map.of("ranks", "999")).get("spark.master"));
    assertEquals(
        "local[900]",
        configuration(null, Map.of("spark.gemmgrid.grid", "30x30"), Map.of()).get("spark.master"));
    assertEquals(
        "local[1]", configuration("local[1]", Map.of(), Map.of("ranks", "4")).get("spark.master"));
  }

  @Test
  void thePluginJoinsOthersUnlessTheBackendIsTheCpu() {
    assertEquals(
        "other.Plugin,dev.gemmgrid.GemmGridPlugin",
        configuration(null, Map.of("spark.plugins", "other.Plugin"), Map.of())
            .get("spark.plugins"));
    assertFalse(configuration(null, Map.of(), Map.of("backend", "cpu")).contains("spark.plugins"));
  }

  @Test
  void submittedSparkKeepsItsOwnSettings() {
    System.setProperty("spark.submit.deployMode", "client");
    try {
      SparkConf conf = configuration(null, Map.of("spark.x", "1"), Map.of("ranks", "999"));
      assertEquals("1", conf.get("spark.x"));
      assertFalse(conf.contains("spark.master"));
      assertFalse(conf.contains("spark.plugins"));
    } finally {
      System.clearProperty("spark.submit.deployMode");
    }
  }

  private static SparkConf configuration(
      String master, Map<String, String> settings, Map<String, String> options) {
    return new SparkLauncher(Optional.ofNullable(master), settings, options).configuration();
  }
}
