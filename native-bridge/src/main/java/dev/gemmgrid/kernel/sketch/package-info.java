/** The step that rounds rows for a search and finds their norms, on both devices. */
package dev.gemmgrid.kernel.sketch;
