#pragma once

#include <string>
#include <string_view>

namespace uvmprof::run {

// Replaces %h with the host, %p with uvmprof's pid, %r with the MPI or Slurm rank and %% with %.
std::string expand_output_name(std::string_view pattern);

// "app.uvmprof.db", with the rank if there is one, and with a number if that name is taken.
std::string default_output_name(std::string_view program);

// Whether other ranks of this job may be about to write the same file.
bool is_shared_between_ranks(std::string_view pattern);

std::string host_name();

}  // namespace uvmprof::run
