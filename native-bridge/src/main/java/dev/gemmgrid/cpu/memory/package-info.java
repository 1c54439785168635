/** A program's buffers on the Java heap. */
package dev.gemmgrid.cpu.memory;
