package dev.gemmgrid.store;

import static dev.gemmgrid.Fuzz.seeded;
import static dev.gemmgrid.Fuzz.trials;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Random;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;

class CrcSharesTest {
  @Test
  void theSharesOfAnyPiecesMakeThatOfTheWhole() {
    Random random = seeded(1);
    for (int trial = 0; trial < trials(60); trial++) {
      byte[] message = new byte[trial == 0 ? 9_000_001 : random.nextInt(1 << random.nextInt(20))];
      random.nextBytes(message);
      int sum = 0;
      for (int from = 0; from < message.length; ) {
        int length = random.nextInt(1 + message.length - from);
        sum ^= share(message, from, length);
        from += length;
      }
      assertEquals(share(message, 0, message.length), sum);
    }
  }

  private static int share(byte[] message, int from, int length) {
    var crc = new CRC32();
    crc.update(message, from, length);
    return CrcShares.of(crc.getValue(), length, message.length - from - length);
  }
}
