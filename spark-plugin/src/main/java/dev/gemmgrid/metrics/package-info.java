/** What gemmgrid counts, for Spark's UI and for its metric system. */
package dev.gemmgrid.metrics;
