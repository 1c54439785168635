package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.pack.GeneratedSources;
import dev.gemmgrid.runtime.pack.PackInput;
import dev.gemmgrid.runtime.store.Literal;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;

/** Cells that the driver has at hand. They travel with each job, and are packed only to be read. */
record LiteralSource(
    SparkSession session, Literal cells, String description, UnaryOperator<Frame> adjuster)
    implements Source {
  /** One column of the doubles from 0. It takes no memory. */
  static Expression counting(SparkSession session, long rows) {
    var source =
        new LiteralSource(session, Literal.counting(rows), "positions", UnaryOperator.identity());
    Expression counting = source.in(session);
    counting.remember(source.schema());
    return counting;
  }

  /** Whether a matrix of this size is small enough. */
  static boolean suits(SparkSession session, long rows, long cols, ElementType type) {
    return Literal.canHold(type, rows, cols, mostBytes(session));
  }

  static long mostBytes(SparkSession session) {
    return new Options(session).get(Settings.LITERAL_BYTES);
  }

  Frame schema() {
    return adjust(
        Frame.of(Axis.positions(cells.rows()), Axis.positions(cells.cols()), cells.type()));
  }

  @Override
  public PackInput open() {
    return GeneratedSources.literal(session.sparkContext(), cells);
  }

  @Override
  public Frame adjust(Frame packed) {
    return adjuster.apply(packed);
  }
}
