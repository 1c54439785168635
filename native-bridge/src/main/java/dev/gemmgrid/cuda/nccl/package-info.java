/** Collectives by NCCL. */
package dev.gemmgrid.cuda.nccl;
