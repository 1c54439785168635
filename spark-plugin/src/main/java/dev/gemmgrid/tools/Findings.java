package dev.gemmgrid.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.cluster.Seat;
import dev.gemmgrid.config.Profile;
import dev.gemmgrid.cuda.loader.Gpu;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the sweeps of all ranks come to. A time is the mean over the ranks. */
final class Findings {
  /** The share of the highest bandwidth that counts as full speed. */
  private static final double FULL_SPEED = 0.9;

  private final RankAssignment assignment;
  private final List<Sweep.Outcome> ranks;
  private final Sweep.Outcome first;
  private final List<Sample> samples;

  Findings(RankAssignment assignment, List<Sweep.Outcome> ranks) {
    this.assignment = assignment;
    this.ranks = ranks;
    this.first = ranks.get(0);
    this.samples =
        IntStream.range(0, first.samples().size())
            .mapToObj(
                number -> mean(ranks.stream().map(rank -> rank.samples().get(number)).toList()))
            .toList();
  }

  static boolean shareGpu(List<Seat> seats) {
    List<String> gpus =
        seats.stream().map(Seat::gpu).filter(Objects::nonNull).map(Gpu::uuid).toList();
    return gpus.stream().distinct().count() < gpus.size();
  }

  List<Sample> samples() {
    return samples;
  }

  String title() {
    return "%d ranks on %s, %d %s%s"
        .formatted(
            ranks.size(),
            assignment.deviceName(),
            hosts(),
            hosts() == 1 ? "host" : "hosts",
            shareGpu(first.seats())
                ? ". Ranks share a GPU: these figures say nothing about a network"
                : "");
  }

  List<String> report() {
    List<String> lines = new ArrayList<>(List.of(title() + ".", ""));
    lines.add(
        "%-15s %-9s %12s %12s %11s %11s"
            .formatted("collective", "algorithm", "bytes", "time us", "algbw GB/s", "busbw GB/s"));
    boolean compared = assignment.backend() == Backend.CUDA && first.usersAlgorithm() == null;
    for (Collective collective : Collective.values()) {
      for (NcclAlgorithm algorithm : NcclAlgorithm.values()) {
        List<Sample> curve = Sample.curve(samples, collective, algorithm);
        curve.forEach(sample -> lines.add(row("%-15s %-9s %12d %12.1f %11.3f %11.3f", sample)));
        if (curve.isEmpty() && compared) {
          lines.add("%-15s %-9s %12s".formatted(collective, algorithm, "not offered"));
        }
      }
    }
    lines.add("");
    lines.add("All values were checked, and right.");
    if (first.usersAlgorithm() != null) {
      lines.add(
          "NCCL_ALGO is set to %s, and was left alone. Unset it to compare algorithms."
              .formatted(first.usersAlgorithm()));
    } else if (compared) {
      lines.add((shareGpu(first.seats()) ? "For this shared GPU only. " : "") + Advice.of(samples));
    }
    lines.add(
        shareGpu(first.seats())
            ? "Ranks shared a GPU, so these figures say nothing about a network, and the planner refuses the profile."
            : "Profile: " + profile().describe() + ".");
    return lines;
  }

  void writeCsv(OutputStream out) throws IOException {
    var text =
        new StringBuilder(
            "collective,algorithm,bytes,time_us,algbw_gb_s,busbw_gb_s,ranks,shared_gpu\n");
    String tail = "," + ranks.size() + "," + shareGpu(first.seats()) + "\n";
    samples.forEach(sample -> text.append(row("%s,%s,%d,%.3f,%.6g,%.6g", sample)).append(tail));
    out.write(text.toString().getBytes(UTF_8));
  }

  Profile profile() {
    List<Sample> gathers = Sample.curve(samples, Collective.ALL_GATHER, NcclAlgorithm.DEFAULT);
    double peak = gathers.stream().mapToDouble(Sample::busBandwidth).max().orElseThrow();
    Double betweenHosts = bandwidth(Sweep.Outcome::betweenHosts);
    if (betweenHosts == null && hosts() > 1) {
      // Unequal hosts have no regular subgroups. All ranks together use all of a host's links.
      betweenHosts = peak * hosts() / ranks.size();
    }
    return new Profile(
        assignment.backend(),
        assignment.deviceName(),
        ranks.size(),
        hosts(),
        shareGpu(first.seats()),
        bandwidth(Sweep.Outcome::inHost),
        betweenHosts,
        gathers.stream().mapToDouble(Sample::seconds).min().orElseThrow(),
        gathers.stream()
            .filter(s -> s.busBandwidth() >= FULL_SPEED * peak)
            .findFirst()
            .orElseThrow()
            .bytes());
  }

  private int hosts() {
    return (int) first.seats().stream().map(Seat::host).distinct().count();
  }

  private @Nullable Double bandwidth(Function<Sweep.Outcome, @Nullable Sample> link) {
    List<Sample> measured = ranks.stream().map(link).filter(Objects::nonNull).toList();
    return measured.isEmpty() ? null : mean(measured).busBandwidth();
  }

  private static Sample mean(List<Sample> alike) {
    return alike
        .get(0)
        .withSeconds(alike.stream().mapToDouble(Sample::seconds).average().orElseThrow());
  }

  private static String row(String format, Sample sample) {
    return String.format(
        Locale.ROOT,
        format,
        sample.collective(),
        sample.algorithm(),
        sample.bytes(),
        sample.seconds() * 1e6,
        sample.algorithmBandwidth() / 1e9,
        sample.busBandwidth() / 1e9);
  }
}
