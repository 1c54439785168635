/** Parquet files and folders. Internal. */
package dev.gemmgrid.format.parquet;
