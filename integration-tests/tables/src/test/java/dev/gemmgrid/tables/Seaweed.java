package dev.gemmgrid.tables;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.apache.ApacheHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/**
 * An S3 server on loopback. Its clients are given an address, a region and keys, so that they look
 * for none elsewhere.
 */
final class Seaweed {
  static final String BUCKET = "matrices";

  private static final String HOST = "127.0.0.1";
  private static final String KEY = "test";
  private static final String SECRET = "not-a-secret";
  private static final int START_SECONDS = 90;

  private final Path log;
  private final Process server;
  private final String endpoint;

  Seaweed(Path folder) throws IOException {
    Path users = folder.resolve("users.json");
    Files.writeString(
        users,
        """
        {"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List", "Tagging"],
          "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}"""
            .formatted(KEY, SECRET));
    List<String> command =
        new ArrayList<>(
            List.of(
                "weed",
                "server",
                "-dir=" + folder,
                "-ip=" + HOST,
                "-ip.bind=" + HOST,
                "-master.telemetry=false",
                "-master.volumeSizeLimitMB=16",
                "-master.electionTimeout=1s",
                "-volume.max=32",
                "-filer.localSocket=" + folder.resolve("filer.sock"),
                "-s3",
                "-s3.config=" + users,
                "-s3.localSocket=" + folder.resolve("s3.sock"),
                "-s3.port.iceberg=0"));
    List<String> ports =
        List.of(
            "s3.port",
            "s3.port.grpc",
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc");
    List<ServerSocket> free = new ArrayList<>();
    for (String flag : ports) {
      var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
      free.add(socket);
      command.add("-" + flag + "=" + socket.getLocalPort());
    }
    endpoint = "http://" + HOST + ":" + free.get(0).getLocalPort();
    for (ServerSocket socket : free) {
      socket.close();
    }
    log = folder.resolve("weed.log");
    server =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
  }

  /** Hadoop's, for this server. */
  Map<String, String> settings() {
    return Map.of(
        "fs.s3a.endpoint",
        endpoint,
        "fs.s3a.endpoint.region",
        Region.US_EAST_1.id(),
        "fs.s3a.path.style.access",
        "true",
        "fs.s3a.aws.credentials.provider",
        "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key",
        KEY,
        "fs.s3a.secret.key",
        SECRET,
        "fs.s3a.fast.upload.buffer",
        "array");
  }

  /** Returns once the bucket takes objects. */
  void awaitBucket() throws IOException, InterruptedException {
    Instant deadline = Instant.now().plusSeconds(START_SECONDS);
    try (S3Client client =
        S3Client.builder()
            .httpClientBuilder(ApacheHttpClient.builder())
            .endpointOverride(URI.create(endpoint))
            .forcePathStyle(true)
            .region(Region.US_EAST_1)
            .credentialsProvider(
                StaticCredentialsProvider.create(AwsBasicCredentials.create(KEY, SECRET)))
            .build()) {
      while (true) {
        try {
          if (client.listBuckets().buckets().isEmpty()) {
            client.createBucket(request -> request.bucket(BUCKET));
          }
          client.putObject(
              request -> request.bucket(BUCKET).key("ready"), RequestBody.fromString("yes"));
          return;
        } catch (SdkException notYet) {
          if (!server.isAlive() || Instant.now().isAfter(deadline)) {
            throw new IOException("seaweedfs did not start:\n" + Files.readString(log), notYet);
          }
          Thread.sleep(250);
        }
      }
    }
  }

  void stop() throws InterruptedException {
    server.destroyForcibly().waitFor();
  }
}
