/** The ids of rows and columns, and how two axes are matched. Internal. */
package dev.gemmgrid.expr.axis;
