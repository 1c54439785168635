/**
 * Matrix files: Matrix Market, delimited text, NumPy and Parquet. The driver looks only at the head
 * of a file, and tasks read and write the numbers. Not part of the public API.
 */
package dev.gemmgrid.io;
