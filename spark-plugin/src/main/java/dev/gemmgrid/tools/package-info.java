/** Tools that measure and predict: traces, plans without a cluster, and benchmarks. Internal. */
package dev.gemmgrid.tools;
