/** The operators by name, from which SQL, Python and the reference page take them. */
package dev.gemmgrid.catalog;
