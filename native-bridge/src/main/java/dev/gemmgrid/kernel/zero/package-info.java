/** The step that clears a view, on both devices. */
package dev.gemmgrid.kernel.zero;
