package dev.gemmgrid.config;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Cluster;
import dev.gemmgrid.cluster.StageTerms;
import dev.gemmgrid.plan.Arithmetic;
import dev.gemmgrid.plan.Choices;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.program.ElementType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import org.apache.spark.sql.SparkSession;

/** The options of a tool that plans or measures, and so has no matrix to carry them. */
public final class ToolOptions implements SettingValues {
  private static final List<Setting<?>> OF_PLANS =
      List.of(
          Settings.PRECISION,
          Settings.RESULT_TYPE,
          Settings.REDUCE_TYPE,
          Settings.ALGORITHM,
          Settings.GRID,
          Settings.BLOCK_SIZE,
          Settings.PANEL_SIZE,
          Settings.STRIP_SIZE,
          Settings.LOOKAHEAD,
          Settings.MEMORY_LIMIT,
          Settings.PROFILE);

  private static final List<Setting<?>> ON_CLUSTERS =
      List.of(
          Settings.BACKEND,
          Settings.RANKS,
          Settings.MEMORY_LIMIT,
          Settings.TIMEOUT,
          Settings.NCCL_SMS,
          Settings.SHARE_GPU);

  private final Map<String, String> given;

  /** From a setting's full name and default to its value. */
  private final BinaryOperator<String> otherwise;

  private ToolOptions(
      String tool,
      List<Setting<?>> known,
      Map<String, String> given,
      BinaryOperator<String> otherwise) {
    this.given = given;
    this.otherwise = otherwise;
    List<String> keys = known.stream().map(Setting::key).toList();
    for (String key : given.keySet()) {
      if (!keys.contains(key)) {
        throw new GemmGridException(
            "%s has no option \"%s\". Its options are %s."
                .formatted(tool, key, String.join(", ", keys)));
      }
    }
  }

  public static ToolOptions ofPlan(Map<String, String> given) {
    return new ToolOptions("A plan", OF_PLANS, given, (name, byDefault) -> byDefault);
  }

  /** Of a tool that runs on the session's cluster, which errors call {@code tool}. */
  public static ToolOptions onCluster(
      String tool, SparkSession session, Map<String, String> given) {
    return new ToolOptions(
        tool, ON_CLUSTERS, given, (name, byDefault) -> session.conf().get(name, byDefault));
  }

  @Override
  public <T> T get(Setting<T> setting) {
    String name = Setting.PREFIX + setting.key();
    String value = given.get(setting.key());
    return value != null
        ? setting.parse("The option " + setting.key(), value)
        : setting.parse(name, otherwise.apply(name, setting.defaultValue()));
  }

  @Override
  public Choices choices() {
    return SettingValues.super.choices();
  }

  @Override
  public Cluster.Request request() {
    return SettingValues.super.request();
  }

  /** FP64, unless another precision is given. */
  public Arithmetic arithmetic() {
    return new Arithmetic(
        get(Settings.PRECISION).orElse(Precision.FP64),
        null,
        null,
        get(Settings.REDUCE_TYPE).orElse(null));
  }

  public Optional<ElementType> resultType() {
    return get(Settings.RESULT_TYPE);
  }

  public Optional<Long> memoryLimit() {
    return get(Settings.MEMORY_LIMIT);
  }

  public Optional<String> profile() {
    return get(Settings.PROFILE);
  }

  public StageTerms barrierTerms() {
    return new StageTerms(true, get(Settings.SHARE_GPU), get(Settings.TIMEOUT), wiring());
  }
}
