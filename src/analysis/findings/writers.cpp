#include "analysis/findings/writers.hpp"

#include "analysis/clues/signature.hpp"
#include "analysis/files.hpp"

namespace uvmprof::analysis::findings {
namespace {

bool may_write(store::Catalog& catalog, const store::Launch& kernel, const Buffer& buffer) {
  return std::ranges::any_of(catalog.arguments(kernel.argument_set_id), [&](const store::Argument& argument) {
    const ParameterType type = parameter_type(kernel.name, argument.parameter).value_or(ParameterType{});
    if (argument.allocation_id == buffer.id) return !type.points_to_const;
    // Anything but an array of numbers may hold a pointer to it.
    return argument.allocation_id != 0 && (!type.is_pointer || type.points_to_table);
  });
}

}  // namespace

bool is_only_read_by_gpus(store::Catalog& catalog, const Buffer& buffer, Range period) {
  // A kernel needs no parameter to reach a variable.
  if (catalog.allocation(buffer.id).api == "__managed__") return false;
  for (store::Statement row =
           catalog.database().query(analysis_file("findings/possible_writers.sql"), buffer.process_id,
                                    period.low, period.high, buffer.extent.low, buffer.extent.high);
       row.step();) {
    if (row.is_null(0) || may_write(catalog, catalog.launch(row.integer(0)), buffer)) return false;
  }
  return true;
}

}  // namespace uvmprof::analysis::findings
