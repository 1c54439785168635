package dev.gemmgrid.format.npy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.Words;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The header of a {@code .npy} file. A vector counts as one column. */
public record NpyHeader(
    NpyType type,
    boolean bigEndian,
    boolean fortranOrder,
    long numRows,
    long numCols,
    DroppedIds droppedIds,
    int dataOffset)
    implements Serializable {

  private static final String MAGIC = "\u0093NUMPY";
  private static final int MAX_BYTES = 1 << 16;
  private static final int ALIGNMENT = 64;
  private static final int VERSION_1_PREFIX = 10;
  private static final int VERSION_2_PREFIX = 12;
  private static final Pattern SIZE = Pattern.compile("\\d+");

  static NpyHeader read(Location file) throws IOException {
    byte[] head;
    try (InputStream in = file.open()) {
      head = in.readNBytes(MAX_BYTES);
    }
    String text = new String(head, ISO_8859_1);
    if (head.length < VERSION_2_PREFIX || !text.startsWith(MAGIC)) {
      throw file.error("it does not start as a .npy file does. Write it with numpy.save.");
    }
    int version = head[MAGIC.length()];
    if (version < 1 || version > 3) {
      throw file.error("its format version is " + version + ", and only 1 to 3 are known.");
    }
    ByteBuffer prefix = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN);
    int start = version == 1 ? VERSION_1_PREFIX : VERSION_2_PREFIX;
    long end =
        start + (version == 1 ? prefix.getChar(8) : Integer.toUnsignedLong(prefix.getInt(8)));
    if (end > head.length) {
      throw file.error(
          "its header claims %s, past the end of the file or the limit of %d KiB."
              .formatted(Words.count(end, "byte"), MAX_BYTES >> 10));
    }
    return parse(file, text.substring(start, (int) end), (int) end);
  }

  /** The header of a little-endian matrix in C order. */
  static byte[] encode(NpyType type, long numRows, long numCols, DroppedIds dropped) {
    // NumPy reads the header as a Python literal, which may end in a comment.
    String fields =
        "{'descr': '<%s', 'fortran_order': False, 'shape': (%s, %s), }%s"
            .formatted(type.code(), numRows, numCols, dropped.comment(" # ", ""));
    int padding = Math.floorMod(-(VERSION_1_PREFIX + fields.length() + 1), ALIGNMENT);
    byte[] text = (fields + " ".repeat(padding) + "\n").getBytes(ISO_8859_1);
    return ByteBuffer.allocate(VERSION_1_PREFIX + text.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(MAGIC.getBytes(ISO_8859_1))
        .put(new byte[] {1, 0})
        .putShort((short) text.length)
        .put(text)
        .array();
  }

  ByteOrder order() {
    return bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
  }

  private static NpyHeader parse(Location file, String fields, int dataOffset) {
    String descr = field(file, fields, "descr", "['\"][^'\"]*['\"]|\\[").replaceAll("['\"]", "");
    NpyType type =
        NpyType.ofCode(descr.replaceFirst("^[<>|=]", ""))
            .orElseThrow(
                () ->
                    file.error(
                        "its elements are %s, and only integers and floats of up to 64 bits can be read. Convert them with astype(float)."
                            .formatted(
                                descr.equals("[") ? "records" : "of type " + Words.quote(descr))));
    String shape = field(file, fields, "shape", "\\([\\d\\s,L]*\\)");
    List<String> sizes = SIZE.matcher(shape).results().map(MatchResult::group).toList();
    if (sizes.isEmpty() || sizes.size() > 2) {
      throw file.error(
          "its shape is " + Words.quote(shape) + ", and a matrix has one or two axes.");
    }
    if (!sizes.stream().allMatch(size -> size.matches("[1-9]\\d{0,17}"))) {
      throw file.error("its shape " + Words.quote(shape) + " is empty or impossibly large.");
    }
    long rows = Long.parseLong(sizes.get(0));
    long cols = sizes.size() == 2 ? Long.parseLong(sizes.get(1)) : 1;
    boolean fortran = field(file, fields, "fortran_order", "True|False").equals("True");
    // A single row or column is the same in both orders.
    return new NpyHeader(
        type,
        descr.startsWith(">"),
        fortran && rows > 1 && cols > 1,
        rows,
        cols,
        DroppedIds.in(fields),
        dataOffset);
  }

  private static String field(Location file, String fields, String key, String valuePattern) {
    Matcher field =
        Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*(" + valuePattern + ")").matcher(fields);
    if (!field.find()) {
      throw file.error("its header has no valid " + key + ": " + Words.quote(fields.strip()) + ".");
    }
    return field.group(1);
  }
}
