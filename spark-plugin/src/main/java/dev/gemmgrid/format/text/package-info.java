/** Lines, cells and numbers of text files. Internal. */
package dev.gemmgrid.format.text;
