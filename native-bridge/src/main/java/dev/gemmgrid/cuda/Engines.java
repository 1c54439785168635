package dev.gemmgrid.cuda;

import dev.gemmgrid.cuda.blas.Emulator;
import dev.gemmgrid.cuda.blas.Matmul;
import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Streams;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.memory.Allocator;
import dev.gemmgrid.cuda.memory.LaneScratch;
import dev.gemmgrid.cuda.memory.PinnedRings;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.cuda.solver.SolverHandles;
import dev.gemmgrid.program.MemoryPool;

/** What a device sets up once and lends to one workspace after another. */
record Engines(
    Context context,
    Streams streams,
    PinnedRings staging,
    Allocator allocator,
    LaneScratch scratch,
    Matmul matmul,
    Emulator emulator,
    Kernels kernels,
    SolverHandles solver,
    Graphs graphs) {
  static Engines start(Context context, int copyThreads, MemoryPool.Finder pools, Handles owner) {
    var streams = new Streams(context, owner);
    var matmul = new Matmul(context, owner);
    return new Engines(
        context,
        streams,
        PinnedRings.pin(context, streams, copyThreads, owner),
        owner.own(new Allocator(context, pools), Allocator::close),
        new LaneScratch(context, owner),
        matmul,
        new Emulator(context, matmul),
        new Kernels(context, owner),
        new SolverHandles(context, owner),
        owner.own(new Graphs(context), Graphs::close));
  }
}
