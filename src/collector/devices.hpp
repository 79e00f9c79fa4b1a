#pragma once

#include <vector>

#include "collector/recorder.hpp"

namespace uvmprof::collector {

// Journals CUDA's version and each GPU. It calls CUDA, so it is for one of the collector's own threads.
std::vector<record::Device> record_devices(Recorder& recorder);

}  // namespace uvmprof::collector
