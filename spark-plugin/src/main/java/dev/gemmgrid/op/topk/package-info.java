/** The search for each row's best matches: its planner and its loop. Internal. */
package dev.gemmgrid.op.topk;
