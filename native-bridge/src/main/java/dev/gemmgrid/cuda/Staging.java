package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Lane;

/** A pinned ring each way, so that uploads and downloads never wait for each other. */
record Staging(CopyTuning tuning, PinnedRing uploads, PinnedRing downloads, Handles handles)
    implements AutoCloseable {
  static Staging pin(Context context, Streams streams, CopyTuning tuning) {
    return Handles.build(
        handles ->
            new Staging(
                tuning,
                handles.own(
                    PinnedRing.pin(
                        context,
                        streams.of(Lane.UPLOAD),
                        tuning.uploadThreads(),
                        tuning.chunkBytes()),
                    PinnedRing::close),
                handles.own(
                    PinnedRing.pin(
                        context,
                        streams.of(Lane.DOWNLOAD),
                        tuning.downloadThreads(),
                        tuning.chunkBytes()),
                    PinnedRing::close),
                handles));
  }

  @Override
  public void close() {
    handles.close();
  }
}
