/** What is composed of the operators: statistics, decompositions and searches. Internal. */
package dev.gemmgrid.linalg;
