/** Small building blocks on top of Spark's scheduler and block manager. Internal. */
package dev.gemmgrid.spark;
