// The evidence and the history of one fault, allocation or launch, in plain words.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "report/terminal.hpp"
#include "store/catalog.hpp"
#include "store/named_row.hpp"

namespace uvmprof::report {

// Each throws Error if there is no such id.
void explain_fault(const store::Database& database, int64_t id, std::FILE* stream);
void explain_allocation(const store::Database& database, int64_t id, std::FILE* stream);
void explain_launch(const store::Database& database, int64_t id, std::FILE* stream);

// What the three have in common.
class Story {
 public:
  // Checks that `view` has a row with this id.
  Story(const store::Database& database, std::string_view noun, std::string_view view, int64_t id,
        std::FILE* stream);

  store::Catalog& catalog() { return catalog_; }

  void title(std::string_view text) const { terminal_.paragraph(text, Style::bold); }
  // Nothing if every line is empty.
  void topic(std::string_view name, const std::vector<std::string>& lines) const;

  // One line for each row of src/report/explain/FILE.
  template <typename Describe, typename... Values>
  std::vector<std::string> lines(std::string_view file, Describe describe, const Values&... values) {
    std::vector<std::string> described;
    store::for_each_row(query(file, values...),
                        [&](const store::NamedRow& row) { described.push_back(describe(row)); });
    return described;
  }

  template <typename... Values>
  store::Statement query(std::string_view file, const Values&... values) const {
    return catalog_.database().query(text_of(file), values...);
  }

  // "launch 7, kernel `add` (add.cu:20)"
  std::string launch(int64_t id);
  // "allocation 3, `x` (32 MiB, add.cu:12)"
  std::string allocation(int64_t id);
  // Whether that kind of event was recorded, and if so whether some may be missing.
  std::string coverage(int64_t process_id, std::string_view event_kind) const;
  // The crashes, warnings and findings that name the allocation or the launch.
  void print_mentions(int64_t allocation_id, int64_t launch_id);

 private:
  static std::string_view text_of(std::string_view file);

  store::Catalog catalog_;
  Terminal terminal_;
};

// "412.305 ms": a moment of the run, finely enough to order events.
std::string moment_text(int64_t time_ns);

// "to GPU 0", "to the host"
std::string destination_text(store::Catalog& catalog, int64_t to_device_id);

}  // namespace uvmprof::report
