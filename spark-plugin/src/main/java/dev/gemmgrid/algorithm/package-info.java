/** Layouts, the algorithms that record programs, and the planner. Knows no Spark. Internal. */
package dev.gemmgrid.algorithm;
