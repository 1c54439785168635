package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Lane;

/** What a device sets up once and lends to one workspace after another. */
record Engines(Context context, Streams streams, Matmul matmul) {
  static Engines start(Context context, Handles owner) {
    var streams = new Streams(context, owner);
    return new Engines(context, streams, new Matmul(context, streams.of(Lane.MATH), owner));
  }
}
