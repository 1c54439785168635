/** What has been computed of an expression, who holds it, and how it is recovered. Internal. */
package dev.gemmgrid.exec;
