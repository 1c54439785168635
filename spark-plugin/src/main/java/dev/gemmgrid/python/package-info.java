/** What the Python package keeps in the JVM, on classic Spark and on Spark Connect. Not API. */
package dev.gemmgrid.python;
