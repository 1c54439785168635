package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Gives as many tasks as it can a device of their own: a bipartite matching of tasks and GPUs. */
final class Seating {
  /** A task or a task slot, and the GPUs that it may use, best first. */
  record Applicant(String host, String executorId, List<Gpu> gpus) implements Serializable {}

  private final List<Applicant> applicants;
  private final boolean shareGpu;
  private final Map<String, Integer> occupants = new HashMap<>();
  private final Map<Integer, Gpu> granted = new HashMap<>();

  private Seating(List<Applicant> applicants, boolean shareGpu) {
    this.applicants = applicants;
    this.shareGpu = shareGpu;
  }

  /**
   * A seat for each applicant, or null for one that is left over; earlier ones come first.
   *
   * @param shareGpu whether executors may each have a rank on the same GPU
   */
  static List<@Nullable Seat> assign(
      List<Applicant> applicants, Backend backend, boolean shareGpu) {
    var seating = new Seating(applicants, shareGpu);
    for (int number = 0; backend == Backend.CUDA && number < applicants.size(); number++) {
      seating.findGpu(number, new HashSet<>());
    }
    Map<String, Integer> seatsOfExecutor = new HashMap<>();
    List<@Nullable Seat> seats = new ArrayList<>();
    for (Applicant applicant : applicants) {
      Gpu gpu = seating.granted.get(seats.size());
      if (backend == Backend.CUDA && gpu == null) {
        seats.add(null);
      } else {
        int index = seatsOfExecutor.merge(applicant.executorId, 1, Integer::sum) - 1;
        seats.add(new Seat(applicant.host, applicant.executorId, gpu, index));
      }
    }
    return seats;
  }

  /** Takes a free GPU or, failing that, one whose occupant can move to another. */
  private boolean findGpu(int number, Set<String> tried) {
    Applicant applicant = applicants.get(number);
    for (boolean displace : new boolean[] {false, true}) {
      for (Gpu gpu : applicant.gpus) {
        String key = shareGpu ? applicant.executorId + "/" + gpu.uuid() : gpu.uuid();
        Integer occupant = occupants.get(key);
        if (occupant == null || (displace && tried.add(key) && findGpu(occupant, tried))) {
          occupants.put(key, number);
          granted.put(number, gpu);
          return true;
        }
      }
    }
    return false;
  }
}
