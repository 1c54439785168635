/** Expressions, and how they are planned, computed and read on Spark. Internal. */
package dev.gemmgrid.runtime;
