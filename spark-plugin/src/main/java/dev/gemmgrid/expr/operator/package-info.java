/** The operators that the devices compute, each with its rule for shape, ids and type. Internal. */
package dev.gemmgrid.expr.operator;
