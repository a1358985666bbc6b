// What the tests can ask of the stand-in. controls.cpp offers these to JavaScript.
#pragma once

#include <cstdint>

namespace stand_in {

// Totals since the process began, over all the devices.
struct Counters {
  int64_t reservedBytes;  // in use now, or freed since the cache was last emptied
  int64_t bytesToHost;
  int64_t waits;  // operations at which the host would wait for a real GPU
};
Counters counters();

// Makes every kernel on this device fail, as on a GPU that is too old. -1 mends it.
void removeKernels(int device);

// Makes the mistake of reading a device's memory through its pointer, and so crashes.
float readDevicePointer();

}  // namespace stand_in
