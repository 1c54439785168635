package dev.gemmgrid.source;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.source.pack.GeneratedSources;
import dev.gemmgrid.source.pack.PackInput;
import dev.gemmgrid.store.Literal;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;

/** Cells that the driver has at hand. They travel with each job, and are packed only to be read. */
public record LiteralSource(
    SparkSession session, Literal cells, String description, UnaryOperator<MatrixSchema> adjuster)
    implements Source {
  /** One column of the doubles from 0. It takes no memory. */
  public static Expression counting(SparkSession session, long rows) {
    var source =
        new LiteralSource(session, Literal.counting(rows), "positions", UnaryOperator.identity());
    Expression counting = source.in(session);
    counting.remember(source.schema());
    return counting;
  }

  /** Whether a matrix of this size is small enough. */
  public static boolean suits(SparkSession session, long rows, long cols, ElementType type) {
    return Literal.canHold(type, rows, cols, mostBytes(session));
  }

  public static long mostBytes(SparkSession session) {
    return new Options(session).get(Settings.LITERAL_BYTES);
  }

  public MatrixSchema schema() {
    return adjust(
        MatrixSchema.of(Axis.positions(cells.rows()), Axis.positions(cells.cols()), cells.type()));
  }

  @Override
  public PackInput open() {
    return GeneratedSources.literal(session.sparkContext(), cells);
  }

  @Override
  public MatrixSchema adjust(MatrixSchema packed) {
    return adjuster.apply(packed);
  }
}
