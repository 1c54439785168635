package dev.gemmgrid.runtime.parquet;

import static dev.gemmgrid.runtime.parquet.DamageException.check;

import java.io.IOException;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.DictionaryPageHeader;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.jspecify.annotations.Nullable;

/** Decompresses the pages of one column chunk, and checks that they have no nulls. */
final class PageDecoder {
  /** The memory that all chunks of a task share. */
  record Buffers(Scratch stored, Scratch decompressed, Scratch dictionary, Scratch row) {
    Buffers() {
      this(new Scratch(), new Scratch(), new Scratch(), new Scratch());
    }
  }

  /** The bytes of a buffer from {@code start} to before {@code end}. */
  @SuppressWarnings("ArrayRecordComponent") // A view of a buffer, never compared.
  private record Section(byte[] bytes, int start, int end) {
    Section first(int length) {
      check(length >= 0 && length <= end - start, "a page is too short for its content");
      return new Section(bytes, start, start + length);
    }

    Section after(Section part) {
      return new Section(bytes, part.end, end);
    }

    /** The part that follows its own length. */
    Section prefixed() {
      return after(first(Integer.BYTES)).first(Runs.intAt(bytes, start));
    }

    Runs levels(int highest, int count) {
      return new Runs(
          bytes, start, end, Integer.SIZE - Integer.numberOfLeadingZeros(highest), count);
    }
  }

  private final PageStream stream;
  private final ColumnChunkMetaData chunk;
  private final int presentLevel;
  private final int valueBytes;
  private final Buffers buffers;
  private final @Nullable Codec codec;
  private Runs.@Nullable Dictionary dictionary;
  private long valuesLeft;

  PageDecoder(
      FileBytes file, ColumnChunkMetaData chunk, int presentLevel, int valueBytes, Buffers buffers)
      throws IOException {
    this.stream = new PageStream(file, chunk, buffers.stored);
    this.chunk = chunk;
    this.presentLevel = presentLevel;
    this.valueBytes = valueBytes;
    this.buffers = buffers;
    this.codec =
        chunk.getCodec() == CompressionCodecName.UNCOMPRESSED ? null : Codec.of(chunk.getCodec());
    this.valuesLeft = chunk.getValueCount();
  }

  /** The next page that has values, which overwrites the one before. Null after the last. */
  @Nullable Page next() throws IOException {
    while (valuesLeft > 0) {
      PageStream.Stored stored = stream.next();
      PageHeader header = stored.header();
      var body = new Section(stored.body(), 0, header.getCompressed_page_size());
      int size = header.getUncompressed_page_size();
      if (header.isSetData_page_header()) {
        if (header.getData_page_header().getNum_values() != 0) {
          return version1(header.getData_page_header(), decompress(body, size));
        }
      } else if (header.isSetData_page_header_v2()) {
        if (header.getData_page_header_v2().getNum_values() != 0) {
          return version2(header.getData_page_header_v2(), body, size);
        }
      } else if (header.isSetDictionary_page_header()) {
        keepDictionary(header.getDictionary_page_header(), decompress(body, size));
      } else {
        throw new NotCopyableException("a page has the type " + header.getType());
      }
    }
    return null;
  }

  private Page version1(DataPageHeader header, Section body) {
    requireEncoding(header.getRepetition_level_encoding(), Encoding.RLE);
    requireEncoding(header.getDefinition_level_encoding(), Encoding.RLE);
    int count = header.getNum_values();
    Section repetition = body.prefixed();
    Section definition = body.after(repetition).prefixed();
    requirePresent(definition, count);
    return page(repetition, body.after(definition), header.getEncoding(), count);
  }

  /** Here the levels are never compressed. */
  private Page version2(DataPageHeaderV2 header, Section body, int size) {
    int count = header.getNum_values();
    Section repetition = body.first(header.getRepetition_levels_byte_length());
    Section definition = body.after(repetition).first(header.getDefinition_levels_byte_length());
    requirePresent(definition, count);
    Section values = body.after(definition);
    if (header.isIs_compressed()) {
      values = decompress(values, size - definition.end);
    }
    return page(repetition, values, header.getEncoding(), count);
  }

  private void requirePresent(Section definition, int count) {
    check(count > 0 && count <= valuesLeft, "a page has more values than its column chunk");
    if (definition.levels(presentLevel, count).skipWhile(presentLevel) < count) {
      throw new NotCopyableException("there are nulls or empty rows");
    }
  }

  private Page page(Section repetition, Section values, Encoding encoding, int count) {
    valuesLeft -= count;
    Runs levels = repetition.levels(1, count);
    if (encoding != Encoding.RLE_DICTIONARY && encoding != Encoding.PLAIN_DICTIONARY) {
      requireEncoding(encoding, Encoding.PLAIN);
      return Page.plain(levels, values.bytes, values.start, values.end, count, valueBytes);
    }
    if (dictionary == null) {
      throw new DamageException("a column chunk lacks its dictionary");
    }
    return Page.indexed(levels, values.bytes, values.start, values.end, count, dictionary);
  }

  private void keepDictionary(DictionaryPageHeader header, Section body) {
    if (header.getEncoding() != Encoding.PLAIN_DICTIONARY) {
      requireEncoding(header.getEncoding(), Encoding.PLAIN);
    }
    int size = header.getNum_values();
    int length = body.end - body.start;
    check(size >= 0 && size <= length / valueBytes, "a dictionary is too short");
    byte[] values = buffers.dictionary.take(length);
    System.arraycopy(body.bytes, body.start, values, 0, length);
    dictionary = new Runs.Dictionary(values, size, valueBytes);
  }

  private Section decompress(Section stored, int size) {
    if (codec == null) {
      return stored;
    }
    check(
        size >= 0 && size <= chunk.getTotalUncompressedSize(),
        "a page is larger than its column chunk");
    byte[] target = buffers.decompressed.take(size);
    codec.fill(stored.bytes, stored.start, stored.end - stored.start, target, size);
    return new Section(target, 0, size);
  }

  private static void requireEncoding(Encoding found, Encoding wanted) {
    if (found != wanted) {
      throw new NotCopyableException("a page has the encoding " + found);
    }
  }
}
