/** Stages with one task a device: seats, the coordinator, and communicators. Internal. */
package dev.gemmgrid.cluster;
