/** From expressions to the planned steps of one job: chains, fusion and residence. Internal. */
package dev.gemmgrid.compile;
