package dev.gemmgrid.integration

class GpuRapidsSuite extends LocalRapidsTests("cuda", ranks = 1)

class GpuNcclRapidsSuite
    extends ClusterRapidsTests("cuda", Deployment.cluster(2).withOptions("test.share-gpu" -> true))
