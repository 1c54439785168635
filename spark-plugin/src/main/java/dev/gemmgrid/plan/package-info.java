/** The terms in which steps are planned: operands, formulas, machines and plans. Internal. */
package dev.gemmgrid.plan;
