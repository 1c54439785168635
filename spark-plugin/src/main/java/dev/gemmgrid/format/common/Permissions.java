package dev.gemmgrid.format.common;

import java.io.IOException;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.jspecify.annotations.Nullable;

/** Gives a new output the permissions of the one that it replaces. */
final class Permissions {
  private static final int READ_BITS = 0b100_100_100;

  private Permissions() {}

  /** Either may be a file or a folder of files, since Parquet comes as both. */
  static void copy(FileSystem files, Path from, Path to) throws IOException {
    FileStatus old = files.getFileStatus(from);
    FileStatus fresh = files.getFileStatus(to);
    int mode = old.getPermission().toShort();
    if (fresh.isDirectory()) {
      // The listing of a file is that file.
      FileStatus oldPart =
          Stream.of(files.listStatus(from))
              .filter(
                  file -> file.isFile() && (old.isFile() || !FolderTree.isHidden(file.getPath())))
              .findFirst()
              .orElse(null);
      if (oldPart != null) {
        for (FileStatus part : files.listStatus(to)) {
          copy(files, oldPart, part, oldPart.getPermission().toShort());
        }
      }
      // Whoever could read a file must be able to enter the folder that takes its place.
      mode |= old.isFile() ? (mode & READ_BITS) >> 2 : 0;
    }
    copy(files, old, fresh, mode);
  }

  /** Sets only what differs, since object stores make these up and cannot set them. */
  private static void copy(FileSystem files, FileStatus old, FileStatus fresh, int mode)
      throws IOException {
    Path path = fresh.getPath();
    if (old.hasAcl()) {
      files.modifyAclEntries(path, files.getAclStatus(old.getPath()).getEntries());
    }
    if (old.hasAcl() || fresh.getPermission().toShort() != mode) {
      files.setPermission(path, new FsPermission((short) mode));
    }
    if (!old.getGroup().equals(fresh.getGroup())) {
      giveAway(files, path, null, old.getGroup());
    }
    if (!old.getOwner().equals(fresh.getOwner())) {
      giveAway(files, path, old.getOwner(), null);
    }
  }

  private static void giveAway(
      FileSystem files, Path path, @Nullable String owner, @Nullable String group) {
    try {
      files.setOwner(path, owner, group);
    } catch (IOException notAllowed) {
      // Only a superuser may give a file to another owner, or to a group that is not its own.
    }
  }
}
