/** The matrix product: its planner, and the loops of its five algorithms. Internal. */
package dev.gemmgrid.op.matmul;
