/** The ways in: DataFrames, files, arrays and MLlib's types. Internal. */
package dev.gemmgrid.source;
