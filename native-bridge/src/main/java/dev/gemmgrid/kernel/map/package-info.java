/** The step that stores what a scalar tree makes of each cell, and how both devices run a tree. */
package dev.gemmgrid.kernel.map;
