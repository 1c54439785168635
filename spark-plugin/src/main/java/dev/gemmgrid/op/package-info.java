/** The steps of a job, and the programs that they make for a rank. It knows no Spark. Internal. */
package dev.gemmgrid.op;
