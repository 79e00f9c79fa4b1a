#pragma once

#include <cupti.h>

namespace uvmprof::cupti {

// CUPTI's resource callbacks about graph nodes.
void on_node_created(const CUpti_GraphData& graph);
void on_node_cloned(const CUpti_GraphData& graph);
void on_node_destroyed(const CUpti_GraphData& graph);

}  // namespace uvmprof::cupti
