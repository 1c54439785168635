/** The stage that copies a DataFrame into slabs. Internal. */
package dev.gemmgrid.source.pack;
