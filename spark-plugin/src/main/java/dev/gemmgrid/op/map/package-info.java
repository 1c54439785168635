/** A formula over cells, alone or after a product. Internal. */
package dev.gemmgrid.op.map;
