package dev.gemmgrid.integration

/** All that surrounds a product in an expression. */
trait ArithmeticTests extends ReductionTests with SelectionTests with LoopTests

class GpuArithmeticSuite extends GpuEngineSuite with ArithmeticTests

class GpuNcclArithmeticSuite extends GpuNcclEngineSuite with ArithmeticTests
