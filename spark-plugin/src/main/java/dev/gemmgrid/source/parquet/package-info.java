/** Fast ways to the rows of a query that only selects columns of Parquet files. Internal. */
package dev.gemmgrid.source.parquet;
