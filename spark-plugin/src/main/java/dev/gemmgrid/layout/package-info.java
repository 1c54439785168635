/** Grids, and which rank has which rows. Internal. */
package dev.gemmgrid.layout;
