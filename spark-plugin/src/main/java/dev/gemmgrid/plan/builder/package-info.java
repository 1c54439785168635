/** What all loops record a rank's program with. Internal. */
package dev.gemmgrid.plan.builder;
