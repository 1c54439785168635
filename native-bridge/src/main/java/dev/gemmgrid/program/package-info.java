/**
 * Programs: operations on views of buffers, the lanes they run on, and the contracts a device must
 * meet to run them. Internal.
 */
package dev.gemmgrid.program;
