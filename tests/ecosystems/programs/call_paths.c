// Reaches one call by thousands of seeded paths, and names each block after its path, innermost first.
#include <stdlib.h>

#include "uvmprof.h"

static char pool[4096];
static char path[8];

static void step(int left);

// These two have frames of one size, so that different paths share a stack pointer.
static void via_a(int left) { step(left); }
static void via_b(int left) { step(left); }

static void via_c(int left) {
  volatile char sized_anew[16 + 16 * (rand() % 8)];
  sized_anew[0] = 0;
  step(left + sized_anew[0]);
}

static void step(int left) {
  static void (*const ways[])(int) = {via_a, via_b, via_c};
  if (left == 0) {
    uvmprof_name_block(pool, sizeof pool, path);
    return;
  }
  const int way = rand() % 3;
  path[left - 1] = "abc"[way];
  ways[way](left - 1);
}

int main(void) {
  for (int round = 0; round < 3000; ++round) {
    const int depth = 1 + rand() % 6;
    path[depth] = '\0';
    step(depth);
  }
  return 0;
}
