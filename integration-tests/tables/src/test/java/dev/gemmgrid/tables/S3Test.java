package dev.gemmgrid.tables;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Hadoop's S3A connector, against seaweedfs. */
class S3Test extends FileSystemContract {
  private static Seaweed store;

  @BeforeAll
  static void start(@TempDir Path data) throws IOException, InterruptedException {
    store = new Seaweed(data);
    store.awaitBucket();
    store.settings().forEach(SPARK.conf()::set);
  }

  @AfterAll
  static void stop() throws InterruptedException {
    store.stop();
  }

  @Override
  String root() {
    return "s3a://" + Seaweed.BUCKET;
  }
}
