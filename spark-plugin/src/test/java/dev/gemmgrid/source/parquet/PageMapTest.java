package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.Fuzz.seeded;
import static dev.gemmgrid.Fuzz.trials;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.store.FilePage;
import dev.gemmgrid.store.FileRowsProbe;
import dev.gemmgrid.store.FileStamp;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.xerial.snappy.Snappy;

class PageMapTest {
  private static final int BLOCK = SnappyBlocks.BLOCK_BYTES;

  /** That the file is unchanged. Any further check reads the page again. */
  private static final int ONE_CHECK = 1;

  private final Random random = seeded(1);

  @TempDir Path folder;

  @Test
  void piecesInAnyOrderGiveTheValuesAndVerifyThem() throws IOException {
    for (int trial = 0; trial < trials(60); trial++) {
      byte[] content = content(BLOCK + random.nextInt(5 * BLOCK));
      int plain = List.of(0, 0, random.nextInt(9000), content.length).get(trial % 4);
      byte[] stored = stored(content, plain);
      int levels = random.nextInt(9000);
      int length = content.length - levels - random.nextInt(2) * random.nextInt(9000);
      FilePage page = map(stored, checksum(stored), content.length, plain, levels, length);

      var rows = new FileRowsProbe(List.of(page));
      assertArrayEquals(
          Arrays.copyOfRange(content, levels, levels + length), readInPieces(rows, length));
      assertEquals(ONE_CHECK, rows.check());
    }
  }

  @Test
  void noiseStaysInTheFile() throws IOException {
    byte[] content = new byte[16 * BLOCK];
    random.nextBytes(content);
    FilePage page = map(content, 0);
    assertEquals(0, page.content().keptBytes());
  }

  @Test
  void aRepeatMayOverlapItselfAndReachIntoTheFile() throws IOException {
    byte[] literal = new byte[BLOCK];
    random.nextBytes(literal);
    var stream = new ByteArrayOutputStream();
    stream.write(new byte[] {(byte) 0xD3, (byte) 0x80, 4}); // The length.
    stream.write(new byte[] {(byte) (61 << 2), -1, -1}); // A literal of one block.
    stream.write(literal);
    stream.write(new byte[] {(byte) (63 << 2 | 2), 3, 0}); // 64 bytes from 3 before.
    stream.write(new byte[] {7 << 2 | 3, 0, 0, 1, 0}); // 8 bytes from a block before.
    stream.write(new byte[] {(byte) (5 << 5 | 7 << 2 | 1), 9}); // 11 bytes from 1,289 before.
    byte[] stored = stream.toByteArray();
    byte[] content = Snappy.uncompress(stored);

    FilePage page = map(stored, checksum(stored), content.length, 0, 0, content.length);
    assertArrayEquals(content, readInPieces(new FileRowsProbe(List.of(page)), content.length));
  }

  @Test
  void manyRepeatsAndPlainZerosAreLeftToBeCopied() throws IOException {
    byte[] zeros = new byte[4 * BLOCK];
    assertNull(map(zeros, 0));
    assertNull(map(zeros, zeros.length));
  }

  @Test
  void aPageThatIsReadInPartOrTwiceIsVerifiedAsAWhole() throws IOException {
    byte[] content = content(3 * BLOCK);
    FilePage page = map(content, 0);
    assertNotNull(page.checksum());
    var rows = new FileRowsProbe(List.of(page));
    assertEquals(0, rows.check());
    for (int turn = 0; turn < 3; turn++) {
      rows.read(BLOCK, new byte[content.length], BLOCK);
      assertEquals(ONE_CHECK + 1, rows.check());
    }
  }

  @Test
  void aChangedByteIsAlwaysNoticed() throws IOException {
    byte[] content = content(3 * BLOCK);
    byte[] stored = Snappy.compress(content);
    int noticedLate = 0;
    for (int trial = 0; trial < trials(300); trial++) {
      byte[] changed = stored.clone();
      changed[trial < 40 ? trial : random.nextInt(changed.length)] ^=
          (byte) (1 + random.nextInt(255));
      FilePage page;
      try {
        page = map(changed, checksum(stored), content.length, 0, 100, content.length - 100);
      } catch (DamageException early) {
        continue;
      }
      if (page != null) {
        var rows = new FileRowsProbe(List.of(page));
        readInPieces(rows, trial % 2 == 0 ? page.size() : 1 + random.nextInt(page.size()));
        String message = assertThrows(GemmGridException.class, rows::check).getMessage();
        assertTrue(message.endsWith("a page does not match its checksum."), message);
        noticedLate++;
      }
    }
    assertTrue(noticedLate > 0);
  }

  @Test
  void aPageThatIsCutShortIsRefused() throws IOException {
    byte[] content = content(3 * BLOCK);
    byte[] stored = Snappy.compress(content);
    for (int trial = 0; trial < trials(100); trial++) {
      byte[] cut = Arrays.copyOf(stored, trial < 10 ? trial : random.nextInt(stored.length));
      assertThrows(
          DamageException.class, () -> map(cut, checksum(cut), content.length, 0, 0, BLOCK));
    }
  }

  /** Noise with a few repeats, at its start as levels have them, and anywhere. */
  private byte[] content(int size) {
    byte[] content = new byte[size];
    random.nextBytes(content);
    for (int at = 5; at < size; at += 1 + random.nextInt(2 * BLOCK)) {
      int back = 1 + random.nextInt(Math.min(at, 1 << random.nextInt(12)));
      for (int end = Math.min(size, at + random.nextInt(900)); at < end; at++) {
        content[at] = content[at - back];
      }
    }
    return content;
  }

  private byte[] readInPieces(FileRowsProbe rows, int length) {
    List<int[]> pieces = new ArrayList<>();
    for (int from = 0; from < length; ) {
      int count = Math.min(length - from, 1 + random.nextInt(1 << random.nextInt(19)));
      pieces.add(new int[] {from, count});
      from += count;
    }
    Collections.shuffle(pieces, random);
    byte[] values = new byte[length];
    pieces.forEach(piece -> rows.read(piece[0], values, piece[1]));
    return values;
  }

  private static byte[] stored(byte[] content, int plain) throws IOException {
    var stored = new ByteArrayOutputStream();
    stored.write(content, 0, plain);
    if (plain < content.length) {
      stored.write(Snappy.compress(Arrays.copyOfRange(content, plain, content.length)));
    }
    return stored.toByteArray();
  }

  private static int checksum(byte[] bytes) {
    var crc = new CRC32();
    crc.update(bytes);
    return (int) crc.getValue();
  }

  private FilePage map(byte[] content, int plain) throws IOException {
    byte[] stored = stored(content, plain);
    return map(stored, checksum(stored), content.length, plain, 0, content.length);
  }

  /** Null if it is to be copied. */
  private FilePage map(byte[] stored, int checksum, int size, int plain, int levels, int length)
      throws IOException {
    int start = 7;
    byte[] whole = new byte[start + stored.length];
    System.arraycopy(stored, 0, whole, start, stored.length);
    Path path = Files.write(folder.resolve("p"), whole);
    PageHeader header = new PageHeader(PageType.DATA_PAGE, size, stored.length).setCrc(checksum);
    try (var file =
        new FileBytes(new org.apache.hadoop.fs.Path(path.toUri()), new Configuration(false))) {
      PageMap map =
          PageMap.of(
              new StoredPage(file, start, header, new Scratch()), size, plain, new Scratch());
      if (map == null) {
        return null;
      }
      var body = new Body(map, size);
      body.take(levels);
      return map.values(FileStamp.of(path), body.left(), length);
    }
  }
}
