/** Delimited text. Internal. */
package dev.gemmgrid.format.csv;
