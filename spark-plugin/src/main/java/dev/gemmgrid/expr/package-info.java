/** Immutable expressions and their schemas. Internal. */
package dev.gemmgrid.expr;
