/** The stage that multiplies: devices, seats, the coordinator and each rank's task. Internal. */
package dev.gemmgrid.runtime.rank;
