#pragma once

namespace uvmprof::cupti {

// Whether CUPTI's callbacks still reach the collector. The first time that they do not, the loss is
// journalled.
bool is_still_subscribed();

}  // namespace uvmprof::cupti
