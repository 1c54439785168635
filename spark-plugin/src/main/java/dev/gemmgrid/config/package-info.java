/** Settings, options and link profiles. Internal. */
package dev.gemmgrid.config;
