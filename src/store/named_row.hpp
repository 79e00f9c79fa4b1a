#pragma once

#include "store/database.hpp"

namespace uvmprof::store {

// A statement's current row, by column name. NULL reads as 0 or as empty text, except through maybe().
class NamedRow {
 public:
  explicit NamedRow(const Statement& statement) : statement_(statement) {}

  int64_t integer(std::string_view name) const { return statement_.integer(statement_.column(name)); }
  std::string text(std::string_view name) const { return statement_.text(statement_.column(name)); }
  std::optional<int64_t> maybe(std::string_view name) const {
    return statement_.optional_integer(statement_.column(name));
  }

 private:
  const Statement& statement_;
};

template <typename Visit>
void for_each_row(Statement statement, Visit visit) {
  while (statement.step()) visit(NamedRow(statement));
}

// For binding: the id 0 stands for none.
inline std::optional<int64_t> id_or_null(int64_t id) { return id != 0 ? std::optional(id) : std::nullopt; }

}  // namespace uvmprof::store
