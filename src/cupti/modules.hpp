#pragma once

namespace uvmprof::cupti {

// Journals the programs and libraries loaded since the last call, so that addresses can be resolved later.
void record_new_modules();

}  // namespace uvmprof::cupti
