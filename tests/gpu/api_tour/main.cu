// The tour's entry point, and its __managed__ variables.
#include "tour.cuh"

__managed__ int lookup_table[buffer_ints];
__managed__ int hit_count;

__global__ void touch_variable() { increment(lookup_table, buffer_ints); }
__global__ void count_hit() { hit_count += 1; }

static void managed_variables() {
  for (size_t i = 0; i < buffer_ints; i += ints_per_page) lookup_table[i] = 0;
  touch_variable<<<blocks, threads>>>();
  synchronize();
  expect_all(lookup_table, buffer_ints, 1);
  hit_count = 41;
  count_hit<<<1, 1>>>();
  synchronize();
  expect(hit_count == 42);
  truth_allocation("lookup_table", "managed", lookup_table, sizeof lookup_table, 0);
  truth_allocation("hit_count", "managed", &hit_count, sizeof hit_count, 0);
}

int main(int argc, char** argv) {
  choose<void()>(argc, argv, "NAME",
                 {{"launch-apis", launch_apis},
                  {"struct-arguments", struct_arguments},
                  {"host-threads", host_threads},
                  {"event-sync", event_sync},
                  {"graph-capture", graph_capture},
                  {"graph-nodes", graph_nodes},
                  {"graph-set-params", graph_set_params},
                  {"graph-update", graph_update},
                  {"graph-long", graph_long},
                  {"cuda-copies", cuda_copies},
                  {"libc-copies", libc_copies},
                  {"system-calls", system_calls},
                  {"hints", hints},
                  {"address-reuse", address_reuse},
                  {"shared-page", shared_page},
                  {"managed-variables", managed_variables},
                  {"async-allocations", async_allocations},
                  {"managed-pool", managed_pool},
                  {"pinned-memory", pinned_memory},
                  {"device-reset", device_reset},
                  {"self-kill", self_kill},
                  {"direct-waits", direct_waits},
                  {"indirect-waits", indirect_waits},
                  {"conditional-node", conditional_node},
                  {"batch-of-copies", batch_of_copies},
                  {"other-memory", other_memory},
                  {"raw-ring", raw_ring},
                  {"phases", phases},
                  {"idle", idle}})();
}
