/** NumPy's array files. Internal. */
package dev.gemmgrid.format.npy;
