package dev.gemmgrid.integration.extended

import dev.gemmgrid.integration.{Deployment, EngineSuite, InPlaceTests}

class InPlaceSuite extends EngineSuite("cpu", 2, Deployment.cluster(2)) with InPlaceTests
