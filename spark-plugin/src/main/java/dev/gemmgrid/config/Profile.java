package dev.gemmgrid.config;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Machine;
import dev.gemmgrid.program.Speeds;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The links of a cluster, as measured. Every later release must open what this one writes.
 *
 * @param sharedGpu whether ranks shared a GPU, so that the figures describe no network
 * @param inHost a rank's bytes a second to others on its host; null if there were none
 * @param betweenHosts the same to other hosts; null if there was one host
 * @param fullSpeedBytes the smallest message that came close to the highest bandwidth
 */
public record Profile(
    Backend backend,
    String device,
    int ranks,
    int hosts,
    boolean sharedGpu,
    @Nullable Double inHost,
    @Nullable Double betweenHosts,
    double latencySeconds,
    long fullSpeedBytes)
    implements Document.Content {

  private static final int FORMAT = 1;
  private static final int LONGEST_FILE = 1 << 20;
  private static final String IN_HOST = "inHostBytesPerSecond";
  private static final String BETWEEN_HOSTS = "betweenHostsBytesPerSecond";
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  /** Reads a profile, and refuses one that says nothing about the links of a back end. */
  public static Profile readFor(Backend backend, Document file) {
    var fields = new Fields(file);
    Profile profile = fields.profile();
    if (profile.sharedGpu) {
      throw fields.refusal(
          "its ranks shared one GPU, so it says nothing about a network. Measure with one rank a GPU");
    }
    if (profile.backend != backend) {
      throw fields.refusal(
          "it was measured with backend=%s, and this plan is for backend=%s"
              .formatted(profile.backend, backend));
    }
    return profile;
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    ObjectNode json =
        JSON.createObjectNode()
            .put("format", FORMAT)
            .put("backend", backend.toString())
            .put("device", device)
            .put("ranks", ranks)
            .put("hosts", hosts)
            .put("sharedGpu", sharedGpu)
            .put(IN_HOST, inHost)
            .put(BETWEEN_HOSTS, betweenHosts)
            .put("latencySeconds", latencySeconds)
            .put("fullSpeedBytes", fullSpeedBytes);
    out.write(JSON.writerWithDefaultPrettyPrinter().writeValueAsBytes(json));
    out.write('\n');
  }

  /** A machine with these links. One that was not measured keeps its speed. */
  public Machine applyTo(Machine machine) {
    Speeds speeds = machine.speeds();
    double inside = Objects.requireNonNullElse(inHost, speeds.hostLinkBytes());
    double between = Objects.requireNonNullElse(betweenHosts, speeds.networkBytes());
    if (backend == Backend.CPU && betweenHosts != null) {
      // The CPU's cost model knows no hosts.
      inside = between;
    }
    return machine.withLinks(speeds.withLinks(inside, between, latencySeconds), fullSpeedBytes);
  }

  /** For a plan's explanation. */
  public String describe() {
    return String.format(
        Locale.ROOT,
        "%s in a host, %s between hosts, latency %.0f us, full speed from %s",
        speed(inHost),
        speed(betweenHosts),
        latencySeconds * 1e6,
        Sizes.bytes((double) fullSpeedBytes));
  }

  private static String speed(@Nullable Double bytes) {
    return bytes == null ? "not measured" : Sizes.bytes(bytes) + "/s";
  }

  /** A file's fields, each checked as it is taken. Unknown ones are ignored. */
  private static final class Fields {
    private final Document file;
    private final JsonNode json;

    Fields(Document file) {
      this.file = file;
      try {
        this.json = JSON.readTree(file.read(LONGEST_FILE));
      } catch (IOException e) {
        throw new GemmGridException(problem("it is damaged, or is not JSON"), e);
      }
    }

    Profile profile() {
      int format = count("format");
      if (format > FORMAT) {
        throw refusal(
            "it has format %d, and this release reads up to format %d. Upgrade gemmgrid, or measure again"
                .formatted(format, FORMAT));
      }
      String name = json.path("backend").asText();
      return new Profile(
          Arrays.stream(Backend.values())
              .filter(backend -> backend.toString().equals(name))
              .findFirst()
              .orElseThrow(() -> damaged("backend", "cuda or cpu")),
          field("device", "a text", JsonNode::isTextual).asText(),
          count("ranks"),
          count("hosts"),
          field("sharedGpu", "true or false", JsonNode::isBoolean).asBoolean(),
          json.path(IN_HOST).isNull() ? null : amount(IN_HOST),
          json.path(BETWEEN_HOSTS).isNull() ? null : amount(BETWEEN_HOSTS),
          amount("latencySeconds"),
          (long) amount("fullSpeedBytes"));
    }

    private int count(String key) {
      return field(key, "a whole number from 1", value -> value.isInt() && value.asInt() > 0)
          .asInt();
    }

    private double amount(String key) {
      return field(
              key,
              "a number above 0",
              value ->
                  value.isNumber() && value.asDouble() > 0 && Double.isFinite(value.asDouble()))
          .asDouble();
    }

    private JsonNode field(String key, String expected, Predicate<JsonNode> valid) {
      if (!valid.test(json.path(key))) {
        throw damaged(key, expected);
      }
      return json.path(key);
    }

    private GemmGridException damaged(String key, String expected) {
      return refusal("it is damaged: \"%s\" must be %s".formatted(key, expected));
    }

    GemmGridException refusal(String reason) {
      return new GemmGridException(problem(reason));
    }

    private String problem(String reason) {
      return "Cannot use the profile %s: %s.".formatted(file.name(), reason);
    }
  }
}
