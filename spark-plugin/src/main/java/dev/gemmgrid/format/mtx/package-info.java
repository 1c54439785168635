/** Matrix Market files. Internal. */
package dev.gemmgrid.format.mtx;
