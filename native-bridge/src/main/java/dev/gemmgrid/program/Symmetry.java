package dev.gemmgrid.program;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How one rank's collectives lie in its buffers. In a symmetric window, a rank reaches into its
 * peers' memory at its own offsets. So a group may have windows only if its members use buffers of
 * the same sizes in the same way.
 *
 * @param digests equal among the members of such a group
 */
public record Symmetry(Map<Group, UUID> digests) implements Serializable {
  /**
   * Ranks on different hosts never match, since NCCL 2.28 refuses their windows on most networks.
   */
  public static Symmetry of(Program program, String host) {
    Map<Group, UUID> digests = new LinkedHashMap<>();
    program
        .ops(Op.Collective.class)
        // NCCL has no symmetric broadcast.
        .filter(op -> !(op instanceof Op.Broadcast))
        .forEach(op -> digests.computeIfAbsent(op.group(), group -> digest(program, group, host)));
    return new Symmetry(digests);
  }

  /** The groups whose members all match, in one order for all ranks. */
  public static List<Group> groupsOf(List<Symmetry> ranks) {
    return ranks.stream()
        .flatMap(rank -> rank.digests.keySet().stream())
        .distinct()
        .filter(
            group ->
                group
                        .ranks()
                        .mapToObj(rank -> ranks.get(rank).digests.get(group))
                        .distinct()
                        .count()
                    == 1)
        .toList();
  }

  /** What would be a group's windows, in the order of first use. Retained memory cannot be one. */
  public static List<Buffer> buffers(Program program, Group group) {
    return views(program, group)
        .map(Buffer.View::buffer)
        .filter(buffer -> buffer.retained() == null && buffer.bytes() > 0)
        .distinct()
        .toList();
  }

  private static UUID digest(Program program, Group group, String host) {
    List<Buffer> buffers = buffers(program, group);
    String uses =
        views(program, group)
            .map(
                view ->
                    buffers.contains(view.buffer())
                        ? buffers.indexOf(view.buffer()) + "+" + view.byteOffset()
                        : "outside")
            .collect(Collectors.joining(" "));
    List<Long> sizes = buffers.stream().map(Buffer::bytes).toList();
    return UUID.nameUUIDFromBytes((host + sizes + uses).getBytes(UTF_8));
  }

  private static Stream<Buffer.View> views(Program program, Group group) {
    return program
        .ops(Op.Collective.class)
        .filter(op -> op.group().equals(group))
        .map(Op.Collective::data);
  }
}
