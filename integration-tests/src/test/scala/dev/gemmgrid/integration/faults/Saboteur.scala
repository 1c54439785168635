package dev.gemmgrid.integration.faults

import dev.gemmgrid.integration.{Deployment, Slab}
import java.util.Base64
import java.util.concurrent.Semaphore
import java.util.concurrent.atomic.AtomicInteger
import java.util.function.ObjIntConsumer
import org.apache.commons.lang3.SerializationUtils
import org.apache.spark.TaskContext
import org.apache.spark.sql.{DataFrame, Row}
import scala.util.Random

/**
 * Commits the fault of a task's job. gemmgrid makes one for each rank, and calls it at each point.
 */
final class Saboteur extends ObjIntConsumer[String] {
  private val task = TaskContext.get()
  private val order = Option(task.getLocalProperty(Saboteur.OrderProperty))
    .map(text => SerializationUtils.deserialize[Saboteur.Order](Base64.getDecoder.decode(text)))
  private val passes = new AtomicInteger

  override def accept(point: String, rank: Int): Unit =
    if (order.exists(order => order.fault.isOfRank && order.fault.rank == rank))
      pass(point, isLast = point == "end")

  private def along(rows: Iterator[Row], point: String): Iterator[Row] =
    if (!order.exists(_.fault.point == point)) rows
    else rows.tapEach(_ => pass(point, isLast = !rows.hasNext))

  private def pass(point: String, isLast: Boolean): Unit =
    for (Saboteur.Order(fault, evidence) <- order) {
      val isDue = isLast || point == fault.point && passes.getAndIncrement() >= fault.skip
      if (isDue && (evidence.claim(point) || fault.act.isRepeated)) commit(fault)
    }

  private def commit(fault: Fault): Unit = fault.act match {
    case Act.Throw | Act.ThrowAlways => throw new IllegalStateException(s"${Fault.Message}: $fault")
    case Act.Stall                   => Thread.sleep(Long.MaxValue)
    case Act.Freeze                  => new Semaphore(0).acquireUninterruptibly()
    case Act.Dawdle(millis)          => Thread.sleep(millis)
    case Act.LoseSlabs               => Slab.loseAllHere()
    case Act.Hold | Act.Cancel       => while (!task.isInterrupted()) Thread.sleep(5)
    case Act.IdleOut                 => Thread.sleep(2 * Deployment.IdleTimeout.toMillis)
    case Act.Decommission            => Saboteur.signal("PWR", ProcessHandle.current().pid())
    case Act.Kill                    =>
      Saboteur.signal("KILL", ProcessHandle.current().pid())
      new Semaphore(0).acquireUninterruptibly()
  }
}

object Saboteur {
  private val OrderProperty = "gemmgrid.test.fault"

  /** The first task to claim the evidence commits the act. */
  private final case class Order(fault: Fault, evidence: Evidence)

  /** The local properties that make a thread's jobs meet a fault. */
  def properties(fault: Fault, evidence: Evidence): Map[String, String] = Map(
    "gemmgrid.test.tripwire" -> classOf[Saboteur].getName,
    OrderProperty ->
      Base64.getEncoder.encodeToString(SerializationUtils.serialize(Order(fault, evidence)))
  )

  def signal(name: String, pid: Long): Unit =
    require(new ProcessBuilder("sh", "-c", s"kill -s $name $pid").start().waitFor() == 0)

  /** The rows of each partition in another order every time, and each of them a point. */
  def watched(rows: DataFrame, point: String): DataFrame = rows.sparkSession.createDataFrame(
    rows.rdd.mapPartitions(part => new Saboteur().along(Random.shuffle(part), point)),
    rows.schema
  )
}
