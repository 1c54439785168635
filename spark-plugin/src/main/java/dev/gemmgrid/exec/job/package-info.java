/** What a rank does for a schedule of operations, and how such a job is submitted. Internal. */
package dev.gemmgrid.exec.job;
