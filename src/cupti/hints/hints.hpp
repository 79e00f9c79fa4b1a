// Injects a plan's prefetches and advice into the program, with or without recording it.
#pragma once

#include "cupti/hooks.hpp"

namespace uvmprof::cupti::hints {

// Reads the plan that the environment names. False if there is none.
bool load_plan();

// While recording, once a plan is loaded: before the call is journalled on entry, and after that on exit.
void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data);

// When nothing is recorded: follows the plan, if there is one, with only the callbacks that it needs.
void follow_plan_unrecorded() noexcept;

}  // namespace uvmprof::cupti::hints
