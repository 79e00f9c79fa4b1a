// The descriptors that uvmprof inherits, which are the program's.
#pragma once

#include <sys/types.h>

namespace uvmprof::run {

// Standard input, for a program that is run several times.
class RepeatableInput {
 public:
  // Throws Error for a pipe that holds or may bring data, since only the first run would get it.
  RepeatableInput();

  void rewind() const;

 private:
  off_t start_;
};

// Closes uvmprof's copies of all but standard error, so that a pipe ends when the program closes it.
void give_up_inherited_files();

}  // namespace uvmprof::run
