/**
 * Reads and writes matrix files of any format. The driver looks only at the head of a file, and
 * tasks read and write the numbers. Internal.
 */
package dev.gemmgrid.format;
