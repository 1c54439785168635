/** Stages for Spark ML's pipelines. This package is public API. */
package dev.gemmgrid.ml;
