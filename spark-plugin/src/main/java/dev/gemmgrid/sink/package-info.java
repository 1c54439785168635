/** The ways out of a computed matrix: DataFrames, arrays and MLlib's types. Internal. */
package dev.gemmgrid.sink;
