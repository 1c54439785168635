/**
 * The command line, on embedded Spark or under spark-submit. It uses only the public API and the
 * tools.
 */
package dev.gemmgrid.cli;
