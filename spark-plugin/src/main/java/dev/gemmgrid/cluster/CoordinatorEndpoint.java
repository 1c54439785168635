package dev.gemmgrid.cluster;

import dev.gemmgrid.spark.Endpoint;
import dev.gemmgrid.spark.Serial;
import java.io.Serializable;

/** Puts the coordinator on the driver's own RPC service. It never blocks. */
final class CoordinatorEndpoint {
  private CoordinatorEndpoint() {}

  static void open(Coordinator coordinator) {
    Endpoint.open(
        Protocol.ENDPOINT,
        Runnable::run,
        bytes ->
            Serial.write(answer(coordinator, Serial.read((byte[]) bytes, Serializable.class))));
  }

  private static Protocol.Reply answer(Coordinator coordinator, Serializable message) {
    if (message instanceof Protocol.CheckIn checkIn) {
      return coordinator.checkIn(checkIn);
    } else if (message instanceof Protocol.Report report) {
      return coordinator.report(report);
    } else if (message instanceof Protocol.Pulse pulse) {
      return coordinator.pulse(pulse);
    } else if (message instanceof Protocol.Part part) {
      return coordinator.collect(part);
    } else if (message instanceof Protocol.Stuck stuck) {
      coordinator.giveUpOn(stuck);
    } else {
      coordinator.checkOut((Protocol.CheckOut) message);
    }
    return new Protocol.Noted();
  }
}
