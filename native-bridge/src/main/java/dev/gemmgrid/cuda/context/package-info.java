/** A GPU's context and streams, and what is put on them. */
package dev.gemmgrid.cuda.context;
