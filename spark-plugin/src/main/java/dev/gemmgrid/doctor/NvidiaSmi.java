package dev.gemmgrid.doctor;

import dev.gemmgrid.cuda.loader.LocalCommand;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What {@code nvidia-smi} knows and CUDA does not, or only at the price of a context. The maps go
 * by UUID, and lack what it did not say.
 */
record NvidiaSmi(String driver, Map<String, Long> freeBytes, Map<String, Links> nvlinks)
    implements Serializable {
  static final NvidiaSmi SILENT = new NvidiaSmi("", Map.of(), Map.of());

  private static final Pattern GPU = Pattern.compile("(GPU-\\S+), ([\\d.]+), (\\d+)?.*");
  private static final Pattern HEADING = Pattern.compile("GPU \\d+: .*\\(UUID: (\\S+)\\)");
  private static final Pattern LINK = Pattern.compile("Link \\d+: (.*)");

  record Links(int up, int all) implements Serializable {
    Links plus(Links more) {
      return new Links(up + more.up, all + more.all);
    }
  }

  static NvidiaSmi ask() {
    return parse(
        LocalCommand.lines(
            "nvidia-smi",
            "--query-gpu=uuid,driver_version,memory.free",
            "--format=csv,noheader,nounits"),
        LocalCommand.lines("nvidia-smi", "nvlink", "--status"));
  }

  static NvidiaSmi parse(List<String> gpuLines, List<String> linkLines) {
    String driver = "";
    Map<String, Long> free = new HashMap<>();
    for (String line : gpuLines) {
      Matcher gpu = GPU.matcher(line.strip());
      if (gpu.matches()) {
        driver = gpu.group(2);
        if (gpu.group(3) != null) {
          free.put(gpu.group(1), Long.parseLong(gpu.group(3)) << 20);
        }
      }
    }
    Map<String, Links> links = new HashMap<>();
    String uuid = "";
    for (String line : linkLines) {
      Matcher heading = HEADING.matcher(line.strip());
      Matcher link = LINK.matcher(line.strip());
      if (heading.matches()) {
        uuid = heading.group(1);
        links.put(uuid, new Links(0, 0));
      } else if (link.matches()) {
        links.merge(uuid, new Links(link.group(1).contains("GB/s") ? 1 : 0, 1), Links::plus);
      }
    }
    return new NvidiaSmi(driver, free, links);
  }
}
