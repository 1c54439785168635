/** Reading files into a GPU's memory, through cuFile. */
package dev.gemmgrid.cuda.storage;
