package dev.gemmgrid.sql.plan;

import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** What stands in a column's metadata until its call has run. */
final class CallMarks {
  static final String MARK = "gemmgrid.call";

  private CallMarks() {}

  /** The schema that a call promises, with the same marks each time that it is analyzed. */
  static StructType marked(Computation call, List<LogicalPlan> inputs) {
    String name =
        "%x-%x"
            .formatted(
                call.hashCode(),
                inputs.stream().map(LogicalPlan::semanticHash).toList().hashCode());
    return new StructType(
        Stream.of(call.schema().fields())
            .map(field -> call.hasAxes() ? marked(field, name + "." + field.name()) : field)
            .toArray(StructField[]::new));
  }

  private static StructField marked(StructField field, String mark) {
    var tags = new MetadataBuilder().withMetadata(field.metadata()).putString(MARK, mark);
    return new StructField(field.name(), field.dataType(), field.nullable(), tags.build());
  }
}
