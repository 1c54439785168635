/** The command line, on embedded Spark or under spark-submit. It uses only the public API. */
package dev.gemmgrid.cli;
