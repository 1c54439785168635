package dev.gemmgrid.cuda.storage;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;

class AlignedReadTest {
  @Test
  void aRangeIsWidenedToBlocksAndCutToTheBuffer() {
    assertEquals(
        List.of(new AlignedRead(4096, 8192, 128, 8064), new AlignedRead(12288, 4096, 0, 12)),
        AlignedRead.covering(4224, 12300, 8192, 1 << 20));
    assertEquals(
        List.of(new AlignedRead(8192, 8192, 0, 8192)),
        AlignedRead.covering(8192, 16384, 8192, 1 << 20));
  }

  @Test
  void aReadEndsWithTheFileButNotBeforeTheRange() {
    assertEquals(
        List.of(new AlignedRead(0, 300, 128, 72)), AlignedRead.covering(128, 200, 8192, 300));
    assertEquals(
        List.of(new AlignedRead(0, 200, 128, 72)), AlignedRead.covering(128, 200, 8192, 150));
  }
}
