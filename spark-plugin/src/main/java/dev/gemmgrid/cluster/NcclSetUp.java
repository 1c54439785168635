package dev.gemmgrid.cluster;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Explains why ranks could not connect. On a wrong network interface NCCL waits for ever, or gives
 * a socket's error, and names neither the hosts nor the remedy.
 *
 * @param interfaces the value of {@link #INTERFACES}, which is the user's alone to set
 */
record NcclSetUp(List<Seat> seats, Duration timeout, @Nullable String interfaces) {
  static final String INTERFACES = "NCCL_SOCKET_IFNAME";

  /** NCCL takes ranks with different values of it for different hosts. */
  static final String HOST_ID = "NCCL_HOSTID";

  private static final Pattern UNREACHABLE =
      Pattern.compile(
          "No route to host|Network is unreachable|Connection (refused|timed out)|no socket interface");

  Collectives connect(Supplier<Collectives> attempt) {
    try {
      return attempt.get();
    } catch (Watch.StalledException stalled) {
      throw new GemmGridException(
          "NCCL could not connect the ranks on %s within %d s. %s"
              .formatted(hosts(), timeout.toSeconds(), advice()),
          stalled);
    } catch (DeviceException failure) {
      if (!UNREACHABLE.matcher(String.valueOf(failure.getMessage())).find()) {
        throw failure;
      }
      // A peer that has just died looks the same, so this stays a failure that is tried again.
      throw new DeviceException(
          "NCCL could not connect the ranks on %s (%s). %s"
              .formatted(hosts(), failure.getMessage(), advice()),
          failure);
    }
  }

  private String hosts() {
    return String.join(", ", seats.stream().map(Seat::host).distinct().toList());
  }

  private String advice() {
    return interfaces == null || interfaces.isEmpty()
        ? "Name the network interface that they share in spark.executorEnv.%s, and let them reach each other on all ports."
            .formatted(INTERFACES)
        : "Check that they reach each other on all ports through spark.executorEnv.%s=%s."
            .formatted(INTERFACES, interfaces);
  }
}
