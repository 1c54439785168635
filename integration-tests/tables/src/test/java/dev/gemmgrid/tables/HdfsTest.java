package dev.gemmgrid.tables;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.GridMatrix;
import java.io.File;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.AclStatus;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.spark.sql.SaveMode;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hadoop's mini-cluster, which listens on loopback only. */
class HdfsTest extends FileSystemContract {
  private static MiniDFSCluster cluster;

  @BeforeAll
  static void start(@TempDir File data) throws IOException {
    cluster = new MiniDFSCluster.Builder(new Configuration(), data).build();
    SPARK.conf().set("dfs.replication", 1);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Override
  String root() {
    return cluster.getURI().toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"m.npy", "m.parquet"})
  void anOverwriteKeepsTheOwnerTheModeAndTheAcl(String name) throws IOException {
    Path path = new Path(path(name));
    GridMatrix.of(SPARK, OLD).write(path(name));
    files().setOwner(path, "ada", "analysts");
    files().setPermission(path, new FsPermission("700"));
    files().modifyAclEntries(path, AclEntry.parseAclSpec("user:bob:r-x", true));
    AclStatus before = files().getAclStatus(path);
    GridMatrix.of(SPARK, NEW).write(path(name), SaveMode.Overwrite);
    assertEquals(before, files().getAclStatus(path));
    assertEquals(before.getPermission(), files().getAclStatus(path).getPermission());
    assertCells(NEW, read(path));
  }
}
