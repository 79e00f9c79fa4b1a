/* Names memory and time for uvmprof. Copy this header into a C or C++ project: there is nothing to link
 * (before glibc 2.34, add -ldl), and outside `uvmprof run` each call only tests a pointer. Any thread may
 * call these. */
#ifndef UVMPROF_H
#define UVMPROF_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Not for direct use. Fills `function` with the collector's of that name, or with null. */
static inline void uvmprof_find_(void** cache, const char* name, void* function) {
  void* address = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
  if (!address) {
    /* A set-user-id program must not load what its environment names. */
    const char* path = getauxval(AT_SECURE) ? NULL : getenv("UVMPROF_COLLECTOR");
    void* collector = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    address = collector ? dlsym(collector, name) : NULL;
    if (!address) address = cache; /* absent: do not look again */
    __atomic_store_n(cache, address, __ATOMIC_RELEASE);
  }
  if (address == cache) address = NULL;
  memcpy(function, &address, sizeof address);
}

/* Gives part of an allocation a name, a line and a lifetime of its own, as when a pool hands it out. With a
 * null name, uvmprof looks for the variable in the source line. */
static inline void uvmprof_name_block(const void* address, size_t bytes, const char* name) {
  static void* cache;
  void (*record)(const void*, size_t, const char*);
  uvmprof_find_(&cache, "uvmprof_record_block", &record);
  if (record) record(address, bytes, name);
}

/* Ends the block that starts at this address. */
static inline void uvmprof_release_block(const void* address) {
  static void* cache;
  void (*record)(const void*);
  uvmprof_find_(&cache, "uvmprof_record_release", &record);
  if (record) record(address);
}

/* Opens a range of time on this thread, for `uvmprof report --by range`. Ranges nest. */
static inline void uvmprof_push_range(const char* name) {
  static void* cache;
  void (*record)(const char*);
  uvmprof_find_(&cache, "uvmprof_record_push", &record);
  if (record) record(name);
}

static inline void uvmprof_pop_range(void) {
  static void* cache;
  void (*record)(void);
  uvmprof_find_(&cache, "uvmprof_record_pop", &record);
  if (record) record();
}

#endif
