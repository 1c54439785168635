package dev.gemmgrid.cuda;

import dev.gemmgrid.program.MemoryPool;

/** What a device sets up once and lends to one workspace after another. */
record Engines(
    Context context,
    Streams streams,
    Staging staging,
    Allocator allocator,
    Scratch scratch,
    Matmul matmul,
    Kernels kernels,
    Graphs graphs) {
  static Engines start(Context context, int copyThreads, MemoryPool.Finder pools, Handles owner) {
    var streams = new Streams(context, owner);
    return new Engines(
        context,
        streams,
        Staging.pin(context, streams, copyThreads, owner),
        owner.own(new Allocator(context, pools), Allocator::close),
        new Scratch(context, owner),
        new Matmul(context, owner),
        new Kernels(context, owner),
        owner.own(new Graphs(context), Graphs::close));
  }
}
