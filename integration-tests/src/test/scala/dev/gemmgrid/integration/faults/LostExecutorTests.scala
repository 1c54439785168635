package dev.gemmgrid.integration.faults

import dev.gemmgrid.integration.{Matrix, Reference, Samples, Slab}

/** Executors are killed, and not replaced while the test lasts. */
trait LostExecutorTests extends Sabotage {

  /** Two ranks, and another executor to take over. */
  protected def testKillWithSpare(workload: Workload, point: String): Unit =
    test(s"${workload.name}: an executor dies at $point, and another takes over") {
      provideExecutors(3)
      val job = new Job(workload, "ranks" -> 2, "algorithm" -> workload.algorithms.head)
      assert(killing(point)(job.run()).result.get.ranks() == 2)
    }

  protected def testKillWithoutSpare(workload: Workload, point: String): Unit =
    test(s"${workload.name}: an executor dies at $point, and fewer ranks go on") {
      provideExecutors(3)
      val job = new Job(workload, "algorithm" -> workload.algorithms.head)
      assert(killing(point)(job.run()).result.get.ranks() == executorCount)
    }

  protected def testKillOfReader(workload: Workload): Unit =
    test(s"${workload.name}: a result that too few executors are left for fails with the reason") {
      provideExecutors(3)
      val ranks = executorCount
      val job = new Job(workload, "algorithm" -> workload.algorithms.head)
      val answer = job.answer()
      val error = killing("read")(job.check(answer)).error
      assertMentions(error, s"a result of $ranks ranks was lost", s"slots for ${ranks - 1}")
      assert("Executor \\d+ was lost".r.findFirstIn(error).nonEmpty, error)
      // Spark's own count of slots would hold this action back for ten minutes.
      assertMentions(intercept[Exception](answer.rows.count()).getMessage, "once more")
      assert(job.run().ranks() == ranks - 1)
    }

  protected def testPersistedMatrixSurvives(hasSpare: Boolean): Unit =
    test(s"a persisted product survives an executor, with${if (hasSpare) "" else "out"} a spare") {
      provideExecutors(3)
      val first = Reference.signed(31, 19, 17)
      val second = new Reference(first.product, first.right.transpose)
      withSettings(Seq("algorithm" -> "summa", "ranks" -> (if (hasSpare) 2 else "auto"))) {
        val kept = productOf(first).persist()
        def use() = local(kept.multiply(shuffled(second.right)))
        val during = killing("math")(use()).result.get
        for (found <- Seq(during, use())) Samples.assertClose(found, second.product)
        assertProduct(kept, first, if (hasSpare) 2 else executorCount, "summa")
        assert(!Slab.deviceCopies(context).isEmpty)
        kept.close()
      }
    }

  /** Of 400 rows, its result is kept on the executors, and of 4 on the driver. */
  protected def testLongLoopSurvives(rows: Int): Unit =
    test(s"a long loop on $rows rows survives an executor, after its history has been cut") {
      provideExecutors(3)
      withSetting("test.literal-bytes", "256k") {
        val ones = grid(new Matrix(Array.fill(rows, 100)(1)))
        var y = ones.times(0)
        def step() = {
          val old = y
          y = old.add(ones).persist()
          old.close()
        }
        for (_ <- 1 to 20) step()
        killing("math")(step()).result.get
        assert(local(y).entries.forall(_ == 21))
        y.close()
      }
    }

  private def killing[T](point: String)(work: => T): Outcome[T] = {
    val outcome = losingOne(isReplaced = false)(withFault(Fault(Act.Kill, point))(work))
    assert(outcome.point == point)
    outcome
  }
}
