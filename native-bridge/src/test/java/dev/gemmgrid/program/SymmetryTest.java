package dev.gemmgrid.program;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.cpu.CpuDevice;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SymmetryTest {
  private static final Group PAIR = Group.everyone(2);

  @Test
  void ranksMatchWhateverElseTheirProgramsHold() {
    var recorder = new Recorder();
    recorder.add(new Op.Exchange(List.of(new Op.Message(0, rows(9))), List.of()));
    recorder.add(new Op.AllReduce(PAIR, rows(4)));
    assertEquals(List.of(PAIR), groupsOf(summing(PAIR, rows(4)), recorder.program()));
  }

  @Test
  void anotherSizeOffsetOrBufferDoesNotMatch() {
    Program first = summing(PAIR, rows(4).rows(0, 2));
    assertEquals(List.of(), groupsOf(first, summing(PAIR, rows(6).rows(0, 2))));
    assertEquals(List.of(), groupsOf(first, summing(PAIR, rows(4).rows(2, 2))));
    View one = rows(4);
    View other = rows(4);
    assertEquals(
        List.of(), groupsOf(summing(PAIR, one, other, one), summing(PAIR, one, other, other)));
  }

  @Test
  void retainedMemoryIsNoWindowAndMustBeRetainedByAll() {
    try (Retained memory = new CpuDevice(1).retain(ElementType.FP32, 12)) {
      View kept = Buffer.over(memory, "kept", ElementType.FP32).view(0, 4, 3);
      View own = rows(4);
      Program mixed = summing(PAIR, kept, own);
      assertEquals(List.of(own.buffer()), Symmetry.buffers(mixed, PAIR));
      assertEquals(List.of(PAIR), groupsOf(mixed, mixed));
      assertEquals(List.of(), groupsOf(mixed, summing(PAIR, own, kept)));
    }
  }

  @Test
  void eachGroupIsJudgedByItsOwnMembers() {
    var others = new Group(2, 1, 2);
    assertEquals(
        List.of(others),
        groupsOf(
            summing(PAIR, rows(4)),
            summing(PAIR, rows(6).rows(0, 4)),
            summing(others, rows(2)),
            summing(others, rows(2))));
  }

  @Test
  void ranksOnTwoHostsDoNotMatch() {
    Program program = summing(PAIR, rows(4));
    assertEquals(
        List.of(),
        Symmetry.groupsOf(List.of(Symmetry.of(program, "a"), Symmetry.of(program, "b"))));
  }

  @Test
  void broadcastsAloneGetNoWindow() {
    var recorder = new Recorder();
    recorder.add(new Op.Broadcast(PAIR, 0, 0, rows(4)));
    assertEquals(List.of(), groupsOf(recorder.program(), recorder.program()));
  }

  private static View rows(int count) {
    return Script.view(ElementType.FP32, count, 3);
  }

  private static Program summing(Group group, View... views) {
    var recorder = new Recorder();
    Stream.of(views).forEach(view -> recorder.add(new Op.AllReduce(group, view)));
    return recorder.program();
  }

  private static List<Group> groupsOf(Program... ranks) {
    return Symmetry.groupsOf(Stream.of(ranks).map(rank -> Symmetry.of(rank, "host")).toList());
  }
}
