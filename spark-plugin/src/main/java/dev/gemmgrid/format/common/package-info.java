/** What all formats share: paths, listings, options and safe replacement. Internal. */
package dev.gemmgrid.format.common;
