package dev.gemmgrid.cpu;

import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceContract;

class CpuDeviceTest extends DeviceContract {
  @Override
  protected Device openDevice() {
    return new CpuDevice(THREADS);
  }
}
