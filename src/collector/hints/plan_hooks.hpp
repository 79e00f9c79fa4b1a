#pragma once

#include "collector/hooks/hook_table.hpp"

namespace uvmprof::collector::hints {

// The driver calls that a plan is keyed by. Their hooks call the collector's PlanFollower.
HookTable plan_hooks();

}  // namespace uvmprof::collector::hints
