package dev.gemmgrid.spark.compat;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.Dependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag;

/**
 * The calls that differ between the supported Sparks. Any method with a Scala {@code Seq} in its
 * signature is one, since that names another class in Scala 2.12 than in 2.13. {@code BuildSuite}
 * checks each call by name against each Spark, so such a name must be a literal.
 */
@SuppressWarnings("deprecation") // JavaConverters is the converter that both Scala lines have.
public final class SparkCompat {
  private SparkCompat() {}

  /** A DataFrame over Catalyst rows, which the RDD may reuse. */
  @SuppressWarnings("unchecked")
  public static Dataset<Row> dataFrame(
      SparkSession session, RDD<InternalRow> rows, StructType schema) {
    return (Dataset<Row>) call(session, "internalCreateDataFrame", rows, schema, false);
  }

  @SuppressWarnings("unchecked")
  public static List<Dependency<?>> dependencies(RDD<?> rdd) {
    return (List<Dependency<?>>) callForList(rdd, "dependencies");
  }

  /** Calls a method that returns a {@code Seq}. */
  public static List<?> callForList(Object target, String method, Object... arguments) {
    return toList((scala.collection.Iterable<?>) call(target, method, arguments));
  }

  public static <T> List<T> toList(scala.collection.Iterable<T> elements) {
    List<T> values = new ArrayList<>();
    toJava(elements.iterator()).forEachRemaining(values::add);
    return values;
  }

  /** A list that is a {@code Seq} on both Scala lines. */
  public static <T> scala.collection.immutable.List<T> seq(List<T> values) {
    return JavaConverters.asScalaBuffer(values).toList();
  }

  public static <T> scala.collection.Iterator<T> toScala(java.util.Iterator<T> iterator) {
    return JavaConverters.asScalaIterator(iterator);
  }

  public static <T> java.util.Iterator<T> toJava(scala.collection.Iterator<T> iterator) {
    return JavaConverters.asJavaIterator(iterator);
  }

  public static <T> ClassTag<T> classTag(Class<T> type) {
    return scala.reflect.ClassTag$.MODULE$.apply(type);
  }

  /** Chooses among overloads by the arguments, and throws what the method throws. */
  static Object call(Object target, String name, Object... arguments) {
    try {
      return MethodUtils.invokeMethod(target, name, arguments);
    } catch (InvocationTargetException failure) {
      return ExceptionUtils.rethrow(failure.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot call " + target.getClass().getName() + "." + name, e);
    }
  }
}
