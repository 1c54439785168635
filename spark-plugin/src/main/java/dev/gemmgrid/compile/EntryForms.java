package dev.gemmgrid.compile;

import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.expr.DeviceWork;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.Reference;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.kernel.search.Criterion;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.plan.Ranking;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Score;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.source.LiteralSource;
import dev.gemmgrid.store.Store;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which expressions of a graph are expected to be sparse, and which can be made from entries. */
public final class EntryForms {
  /** A matrix with entries in more than this share of its cells is better computed as dense. */
  public static final double MOSTLY_ZEROS = 1.0 / 8;

  /** How many multiplications of a sparse product on a device take as long as one on a host. */
  private static final double CPU_GAIN = 8;

  private static final double GPU_GAIN = 256;

  /** The same for a search, which multiplies dense rows, in FP16 on a GPU. */
  private static final double CPU_SEARCH_GAIN = 32;

  private static final double GPU_SEARCH_GAIN = 32768;

  /** The same for a dense product against a sparse one, on one device. */
  private static final double DENSE_GAIN = 16;

  /** Beyond so many, patterns count as one, so that a long loop is looked at in linear time. */
  private static final int MOST_PATTERNS = 16;

  /**
   * Cells that are all the fill, but where one of some matrices has an entry.
   *
   * @param patterns about how many entries each of those has, as it is read here
   */
  private record Form(Fill fill, Map<Reference, Double> patterns) {
    static Form of(Fill fill, Reference read, double entries) {
      return new Form(fill, Map.of(read.named(Reference.ONLY), entries));
    }

    double entries() {
      return patterns.values().stream().mapToDouble(Double::doubleValue).sorted().sum();
    }
  }

  private final Graph graph;
  private final Inventory inventory;
  private final Set<Expression> declined;
  private final Map<Expression, Form> forms = new HashMap<>();
  private final Set<Expression> suited = new HashSet<>();

  /** Formulas of a row and a column, which have no entries and no fill either. */
  private final Set<Expression> outer = new HashSet<>();

  /** Those that owe their zeros to an identity alone, which the devices make at little cost. */
  private final Set<Expression> ofIdentities = new HashSet<>();

  /**
   * Looks at a graph.
   *
   * @param declined those that have turned out to need the devices
   */
  EntryForms(Graph graph, Inventory inventory, Set<Expression> declined) {
    this.graph = graph;
    this.inventory = inventory;
    this.declined = declined;
    graph.order().forEach(this::visit);
  }

  /** About how many entries the one root of a graph will have, if it will be stored by them. */
  public static @Nullable Long expectedEntries(Graph graph, Inventory inventory) {
    var forms = new EntryForms(graph, inventory, Set.of());
    Expression root = graph.roots.get(0);
    return forms.isWorthAJob(root) ? forms.entries(root) : null;
  }

  /** Whether it compares the positions of its rows with those of as many columns. */
  boolean isIdentity(Expression matrix) {
    Indices all = Indices.range(0, matrix.schema().storedRows());
    return graph.work(matrix) instanceof DeviceWork.Cells cells
        && cells.function() == ScalarFunction.EQ
        && isOuter(cells)
        && cells.operands().stream()
            .allMatch(
                read ->
                    read.owner().operator() instanceof LiteralSource source
                        && source.cells().isCounting()
                        && all.equals(read.meetsAllRows() ? read.across() : read.down()));
  }

  /** Whether it can be computed from entries, be it worth a job or not. */
  boolean suits(Expression matrix) {
    return suited.contains(matrix);
  }

  /** Whether it has so many cells that its entries are worth a job. */
  boolean isWorthAJob(Expression matrix) {
    return suits(matrix)
        && mostCells(matrix)
            >= (ofIdentities.contains(matrix)
                ? graph.options().get(Settings.ABSENT_CELLS)
                : leastCells());
  }

  /** Whether most of its cells are its fill. */
  boolean isPatterned(Expression matrix) {
    return forms.containsKey(matrix);
  }

  /** About how many entries it has, if it is sparse. */
  @Nullable Long entries(Expression matrix) {
    Form form = formOf(matrix);
    return form == null || !form.fill.isZero() ? null : (long) form.entries();
  }

  /** How many multiplications on the hosts take as long as a product on the devices. */
  double worthwhile(DeviceWork.Product product) {
    if (isRefusedDense(Math.min(cells(product.left()), cells(product.right())))) {
      return Double.POSITIVE_INFINITY;
    }
    double m = (double) product.left().down().size();
    double n = (double) product.right().across().size();
    double sparse =
        Math.min(seen(product.left()).entries() * n, seen(product.right()).entries() * m);
    double dense = cells(product.left()) * n / DENSE_GAIN;
    boolean onCpu = JobPlan.assignment(graph.options()).backend() == Backend.CPU;
    return Math.min(sparse, dense) / (onCpu ? CPU_GAIN : GPU_GAIN);
  }

  /** The same for a search, which the devices run on every cell. */
  double worthwhile(DeviceWork.Searched search) {
    if (isRefusedDense(Math.max(cells(search.queries()), cells(search.corpus())))) {
      return Double.POSITIVE_INFINITY;
    }
    boolean onCpu = JobPlan.assignment(graph.options()).backend() == Backend.CPU;
    return cells(search.queries())
        * search.corpus().across().size()
        / (onCpu ? CPU_SEARCH_GAIN : GPU_SEARCH_GAIN);
  }

  /** The devices would expand so many cells, so they may be no choice however fast they are. */
  private boolean isRefusedDense(double cells) {
    return cells > graph.options().get(Settings.ABSENT_CELLS);
  }

  private void visit(Expression matrix) {
    Resolved member = Objects.requireNonNull(graph.member(matrix));
    DeviceWork work = member.work();
    List<Expression> patterned =
        work.operands().stream()
            .filter(Reference::isFull)
            .map(Reference::owner)
            .filter(owner -> formOf(owner) != null)
            .toList();
    boolean isIdentity = patterned.isEmpty() && isIdentity(matrix);
    if (declined.contains(matrix)) {
      return;
    } else if (patterned.isEmpty() && !isIdentity) {
      if (work instanceof DeviceWork.Cells cells && isOuter(cells)) {
        outer.add(matrix);
      }
      return;
    } else if (ofIdentities.containsAll(patterned)) {
      ofIdentities.add(matrix);
    }
    boolean suits = false;
    if (isIdentity) {
      double size = (double) matrix.schema().storedRows();
      suits = keep(matrix, Form.of(Fill.ZERO, Reference.asStored(matrix), size));
    } else if (work instanceof DeviceWork.Cells cells) {
      List<Fill> arguments = cells.arguments().stream().map(this::fillOf).toList();
      Fill fill = Fill.of(cells.function(), arguments);
      suits = keep(matrix, union(fill, work)) && fill.isZero();
    } else if (work instanceof DeviceWork.Tallied tallied) {
      suits =
          tallied.parts() == 0
              && union(Fill.ZERO, work).entries() <= MOSTLY_ZEROS * mostCells(matrix)
              && Fill.suit(
                  work.operands().stream().map(this::fillOf).toList(), tallied.reduction());
    } else if (work instanceof DeviceWork.Product product && isOfSparse(product, member)) {
      // As if the entries were spread evenly. They are counted before it runs.
      double terms =
          seen(product.left()).entries()
              * seen(product.right()).entries()
              / (double) product.right().down().size();
      suits =
          keep(matrix, Form.of(Fill.ZERO, Reference.asStored(matrix), terms))
              || cells(matrix) >= leastCells()
              || terms < worthwhile(product);
    } else if (work instanceof DeviceWork.Searched search) {
      suits = isOfSparse(search, member);
    }
    ElementType type = matrix.schema().type();
    if (suits
        && (type == ElementType.FP64 || type == ElementType.FP32)
        && work.operands().stream().allMatch(read -> read.across().size() <= Store.MAX_COLS)) {
      suited.add(matrix);
    }
  }

  private boolean isOuter(DeviceWork.Cells cells) {
    List<Reference> reads = cells.operands();
    return reads.stream().noneMatch(read -> read.isFull() && !isOfOuter(read))
        && reads.stream().anyMatch(read -> !read.meetsAllRows())
        && reads.stream().anyMatch(read -> !read.meetsAllCols());
  }

  private boolean isOfOuter(Reference read) {
    return outer.contains(read.owner()) && !read.isPadded();
  }

  private boolean keep(Expression matrix, Form form) {
    boolean isSparse =
        !form.fill.isUnknown()
            && cells(matrix) > 0
            && form.entries() <= MOSTLY_ZEROS * cells(matrix);
    if (isSparse) {
      forms.put(matrix, form);
    }
    return isSparse;
  }

  /** In full precision, and unless the user has said how the devices should compute it. */
  private boolean isOfSparse(DeviceWork.Product product, Resolved member) {
    Precision precision = product.arithmetic().precision();
    return (precision == Precision.FP64 || precision == Precision.FP32)
        && member.options().get(Settings.ALGORITHM).isEmpty()
        && member.options().get(Settings.GRID).isEmpty()
        && isSparse(product.left())
        && isSparse(product.right());
  }

  /** Rows that share no column must score 0, and that must not make them all a pair. */
  private boolean isOfSparse(DeviceWork.Searched search, Resolved member) {
    Criterion criterion = search.ranking().criterion();
    return criterion.score() != Score.L2
        && (search.ranking().k() != Ranking.ALL || criterion.threshold() > 0)
        && member.options().get(Settings.ALGORITHM).isEmpty()
        && cells(search.queries()) > 0
        && seen(search.queries()).fill.isZero()
        && isSparse(search.corpus());
  }

  private boolean isSparse(Reference read) {
    return cells(read) > 0
        && seen(read).fill.isZero()
        && seen(read).entries() <= MOSTLY_ZEROS * cells(read);
  }

  private Fill fillOf(Reference read) {
    if (read.owner().operator() instanceof Expression.Scalar number) {
      return Fill.of(number.value());
    }
    return read.isFull() ? seen(read).fill : Fill.ofVector(read);
  }

  /** Two formulas of one matrix have their entries in the same cells. */
  private Form union(Fill fill, DeviceWork work) {
    Map<Reference, Double> patterns = new HashMap<>();
    work.operands().stream()
        .filter(Reference::isFull)
        .forEach(read -> patterns.putAll(seen(read).patterns));
    return new Form(fill, patterns);
  }

  /** A dense operand is one that has an entry in each of its cells. */
  private Form seen(Reference read) {
    Form form = formOf(read.owner());
    if (isOfOuter(read)) {
      return new Form(Fill.UNKNOWN, Map.of());
    } else if (form == null || (!form.fill.isZero() && read.isPadded())) {
      return Form.of(Fill.ZERO, read, StoredShare.entries(read.down(), read.across(), 1));
    } else if (read.isAsStored() && form.patterns.size() <= MOST_PATTERNS) {
      return form;
    }
    double density = form.entries() / Math.max(1, cells(read.owner()));
    return Form.of(
        read.transposed() ? form.fill.transpose() : form.fill,
        read,
        StoredShare.entries(read.down(), read.across(), density));
  }

  private @Nullable Form formOf(Expression matrix) {
    if (graph.member(matrix) != null) {
      return forms.get(matrix);
    }
    Long entries = inventory.entries(matrix);
    return entries == null
        ? null
        : Form.of(Fill.ZERO, Reference.asStored(matrix), (double) entries);
  }

  private double mostCells(Expression matrix) {
    DeviceWork work = Objects.requireNonNull(graph.work(matrix));
    double read = work.operands().stream().mapToDouble(EntryForms::cells).max().orElse(0);
    return Math.max(read, cells(matrix));
  }

  private double leastCells() {
    return (double) graph.options().get(Settings.ENTRY_CELLS);
  }

  private static double cells(Expression matrix) {
    return (double) matrix.schema().storedRows() * matrix.schema().storedCols();
  }

  private static double cells(Reference read) {
    return (double) read.down().size() * read.across().size();
  }
}
