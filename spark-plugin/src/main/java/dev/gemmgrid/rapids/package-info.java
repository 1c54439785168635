/** All that knows Spark RAPIDS and cuDF, which it calls by reflection. */
package dev.gemmgrid.rapids;
