#include <stdio.h>

#include "uvmprof.h"

int main(void) {
  static char pool[4096];
  uvmprof_pop_range();
  uvmprof_push_range("setup");
  uvmprof_name_block(pool, 1024, "first");
  uvmprof_name_block(pool + 1024, 512, NULL);
  uvmprof_name_block(NULL, 512, "null");
  uvmprof_name_block(pool + 2048, 0, "empty");
  uvmprof_release_block(pool);
  uvmprof_release_block(pool + 7);
  uvmprof_name_block(pool, 256, "second");
  uvmprof_pop_range();
  puts("done");
  return 0;
}
