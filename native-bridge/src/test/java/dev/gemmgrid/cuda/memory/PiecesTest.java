package dev.gemmgrid.cuda.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PiecesTest {
  private static final int CHUNK = 2 << 20;

  @Test
  void piecesCoverACopyOnceInWholeCells() {
    var random = new Random(1);
    for (int trial = 0; trial < 2000; trial++) {
      long cells = random.nextLong(1L << random.nextInt(33));
      int cellBytes = 1 << random.nextInt(4);
      int threads = 1 + random.nextInt(16);
      for (Pieces pieces :
          List.of(
              Pieces.equal(cells, cellBytes, threads),
              Pieces.shrinking(cells, cellBytes, threads, CHUNK))) {
        List<Long> lengths = lengths(pieces);
        assertEquals(cells * cellBytes, lengths.stream().mapToLong(Long::longValue).sum());
        assertTrue(lengths.stream().allMatch(length -> length > 0 && length % cellBytes == 0));
      }
    }
  }

  @Test
  void aLargeUploadStartsWithSlabsAndEndsWithChunks() {
    List<Long> lengths = lengths(Pieces.shrinking(1L << 28, Double.BYTES, 16, CHUNK));
    assertEquals(32L << 20, lengths.get(0));
    assertEquals(
        Collections.nCopies(32, (long) CHUNK),
        lengths.subList(lengths.size() - 32, lengths.size()));
  }

  @Test
  void aSmallCopyHasAPieceForEachThread() {
    List<Long> expected = Collections.nCopies(16, 512L << 10);
    assertEquals(expected, lengths(Pieces.shrinking(1 << 20, Double.BYTES, 16, CHUNK)));
    assertEquals(expected, lengths(Pieces.equal(1 << 20, Double.BYTES, 16)));
  }

  private static List<Long> lengths(Pieces pieces) {
    List<Long> lengths = new ArrayList<>();
    long end = 0;
    for (Pieces.Piece piece = pieces.take(); piece != null; piece = pieces.take()) {
      assertEquals(end, piece.from());
      lengths.add(piece.to() - end);
      end = piece.to();
    }
    return lengths;
  }
}
