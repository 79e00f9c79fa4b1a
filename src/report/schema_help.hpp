// What the comments in schema/ say about the public views and the named queries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace uvmprof::report {

struct ColumnHelp {
  std::string name;
  std::string description;
};

struct ViewHelp {
  std::string name;
  std::string description;
  std::vector<ColumnHelp> columns;
};

struct NamedQuery {
  std::string name;
  std::string question;
  std::string notes;
  std::string_view sql;
};

std::vector<ViewHelp> public_views();
std::vector<NamedQuery> named_queries();

// Throws if there is none of that name.
NamedQuery named_query(std::string_view name);

// Both lists as Markdown: the text of docs/schema.md.
std::string schema_reference();

}  // namespace uvmprof::report
