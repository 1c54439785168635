package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.pack.GeneratedSources;
import dev.gemmgrid.runtime.store.Stored;
import java.util.List;
import java.util.Map;

/** One row of ones, as long as another matrix is high, which sums that matrix's columns. */
final class OnesNode extends Node {
  private final Expression partner;
  private final SourceNode column;

  OnesNode(Expression partner) {
    super(partner.session());
    this.partner = partner;
    this.column =
        new SourceNode(
            session,
            new Source.Plain(
                "ones",
                () ->
                    GeneratedSources.ones(
                        session.sparkContext(), partner.frame().rows().labels().size())));
  }

  @Override
  void collectSources(String name, Map<Node, String> seen) {
    // Its size is known only once its partner's sources are packed.
  }

  @Override
  Frame frame() {
    return new Frame(Axis.positions(1), partner.frame().rows(), ElementType.FP32, true, null);
  }

  @Override
  boolean isStored() {
    return true;
  }

  @Override
  Stored stored() {
    return new Expression(column).stored();
  }

  @Override
  Node withOption(String key, String value) {
    return column.withOption(key, value);
  }

  @Override
  List<String> explain() {
    return column.explain();
  }

  @Override
  void onReleased() {
    column.onReleased();
  }
}
