package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.format.MatrixFiles;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.SparkSession;

/** An input file with the read options that apply to it. Equal operands are the same matrix. */
record FileOperand(String path, Map<String, String> options) {
  /** Takes the options without a prefix, and over them those with this one. */
  static FileOperand of(String path, String prefix, Map<String, String> reads) {
    Map<String, String> options = new TreeMap<>();
    for (String key : MatrixFiles.READ_OPTIONS) {
      String value = reads.getOrDefault(prefix + key, reads.get(key));
      if (value != null) {
        options.put(key, value);
      }
    }
    return new FileOperand(path, options);
  }

  GridMatrix read(SparkSession session) {
    GridMatrix matrix = GridMatrix.read(session, path);
    for (Map.Entry<String, String> option : options.entrySet()) {
      matrix = matrix.option(option.getKey(), option.getValue());
    }
    return matrix;
  }
}
