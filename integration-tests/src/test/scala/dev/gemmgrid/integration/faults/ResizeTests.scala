package dev.gemmgrid.integration.faults

/** Ranks leave and return under `nccl.resize`. */
trait ResizeTests extends Sabotage {
  private val product = Workload.product(31, 19, 17)

  /** Known once a job has run. */
  protected def canGrow: Boolean = true

  /** Runs work in which so many ranks must complete a call of NCCL, where there is one. */
  protected def calling[T](call: String, ranks: Int)(work: => T): T = work

  /** Gives the application's count of bootstraps after a right product on so many ranks. */
  protected def bootstrapsAfter(ranks: Int, algorithm: String = "summa"): Long = {
    val report =
      new Job(product, "nccl.resize" -> true, "ranks" -> ranks, "algorithm" -> algorithm).run()
    assert(report.ranks() == ranks)
    report.bootstraps()
  }

  protected def testResizes(least: Int): Unit = {
    def start(): (Int, Long) = {
      provideExecutors(least)
      (executorCount, bootstrapsAfter(executorCount, "all-reduce"))
    }

    def assertGrows(all: Int, before: Long) =
      if (canGrow) assert(calling("ncclCommGrow", all)(bootstrapsAfter(all)) == before)
      else assert(bootstrapsAfter(all) == before + 1)

    test("a communicator shrinks for a job of fewer ranks, and grows for the next") {
      val (all, before) = start()
      assert(calling("ncclCommShrink", all - 1)(bootstrapsAfter(all - 1, "all-gather")) == before)
      assertGrows(all, before)
    }

    test("a rank that throws in a collective costs no bootstrap") {
      val (all, before) = start()
      val outcome = withFault(Fault(Act.Throw, "network"))(bootstrapsAfter(all, "all-reduce"))
      assert(outcome.point == "network" && outcome.result.get == before)
    }

    test("a resize that fails gives way to a bootstrap") {
      val (all, before) = start()
      val outcome = withFault(Fault(Act.Throw, "bootstrap"))(bootstrapsAfter(all, "all-reduce"))
      assert(outcome.point == "bootstrap" && outcome.result.get == before + 1)
    }

    test("a communicator shrinks when an executor dies in a collective, and grows by the next") {
      val (all, before) = start()
      val job = new Job(product, "nccl.resize" -> true, "algorithm" -> "all-reduce")
      val report = calling("ncclCommShrink", all - 1) {
        losingOne(isReplaced = false)(withFault(Fault(Act.Kill, "network"))(job.run())).result.get
      }
      assert(report.ranks() == all - 1 && report.bootstraps() == before)
      provideExecutors(all)
      assertGrows(all, before)
    }
  }
}
