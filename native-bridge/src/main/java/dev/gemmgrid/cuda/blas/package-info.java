/** Products by cuBLASLt. */
package dev.gemmgrid.cuda.blas;
