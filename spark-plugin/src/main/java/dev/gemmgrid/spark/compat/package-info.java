/** What differs between the supported lines of Spark. Internal. */
package dev.gemmgrid.spark.compat;
