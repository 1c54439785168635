package dev.gemmgrid.doctor;

import static dev.gemmgrid.doctor.FindingList.Severity.PROBLEM;
import static dev.gemmgrid.doctor.FindingList.Severity.WARNING;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.cluster.Census;
import dev.gemmgrid.cluster.Cluster;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.config.ToolOptions;
import dev.gemmgrid.spark.JobNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/** One visit of the doctor: the executors' facts, what follows from them, and the products. */
public final class Examination {
  /** Its products are tiny, so one that stands still for longer will not end. */
  private static final String TIMEOUT = "60s";

  private final SparkSession session;
  private final Map<String, String> options;
  private final Cluster.Request request;
  private final FindingList findings = new FindingList();
  private final List<String> lines = new ArrayList<>();

  private Examination(SparkSession session, Map<String, String> given) {
    this.session = session;
    this.options = new HashMap<>(given);
    options.putIfAbsent("timeout", session.conf().get("spark.gemmgrid.timeout", TIMEOUT));
    this.request = ToolOptions.onCluster("The doctor", session, options).request();
  }

  /** Throws only for a wrong option, or if it is interrupted. */
  public static Examination of(SparkSession session, Map<String, String> options) {
    return JobNames.during(
        session.sparkContext(), "doctor", new Examination(session, options)::run);
  }

  public List<String> problems() {
    return findings.of(PROBLEM);
  }

  public List<String> warnings() {
    return findings.of(WARNING);
  }

  public String text() {
    List<String> all = new ArrayList<>(lines);
    all.add("");
    warnings().forEach(warning -> all.add("Warning: " + warning));
    problems().forEach(problem -> all.add("PROBLEM: " + problem));
    all.add(
        "%s and %s."
            .formatted(
                FactSheet.count(problems().size(), "problem"),
                FactSheet.count(warnings().size(), "warning")));
    return String.join("\n", all);
  }

  private Examination run() {
    SparkContext context = session.sparkContext();
    lines.add(
        "Spark %s on %s, with Java %d"
            .formatted(context.version(), context.master(), Runtime.version().feature()));
    try {
      examineExecutors(context);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      findings.add(
          PROBLEM,
          "The executors could not be examined: " + FindingList.describe(failure),
          "Check that the cluster has the cores, memory and GPUs that an executor asks for, and that executors get the jar.");
      return this;
    }
    try {
      RankAssignment assignment = Application.of(context).cluster().assignment(request);
      lines.add("");
      lines.addAll(new TrialProducts(session, options, assignment, findings).run());
    } catch (GemmGridException refusal) {
      findings.add(PROBLEM, "No product can run: " + FindingList.describe(refusal), "");
    }
    return this;
  }

  private void examineExecutors(SparkContext context) {
    Census<HostFacts> census =
        Census.take(context, request.timeout(), HostFacts.class, HostFacts::here);
    for (Census.Reply<HostFacts> reply : census.replies()) {
      lines.add("");
      lines.addAll(FactSheet.of(reply.member(), reply.answer()));
    }
    if (!census.silent().isEmpty()) {
      findings.add(
          WARNING,
          "These executors took no task, and were not examined: "
              + String.join(", ", census.silent()),
          "Ask again when they are idle, with spark.locality.wait above 0.");
    }
    var fleet = new Fleet(request.backend() == Backend.CPU ? List.of() : census.replies());
    GpuFindings.addAll(fleet, request.backend() == Backend.CUDA, findings);
    LinkFindings.addAll(fleet, findings);
    SettingFindings.addAll(context.getConf(), fleet, findings);
  }
}
