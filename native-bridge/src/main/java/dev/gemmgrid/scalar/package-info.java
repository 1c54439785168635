/** What is computed for one cell, and how cells are added up: plain data that both devices run. */
package dev.gemmgrid.scalar;
