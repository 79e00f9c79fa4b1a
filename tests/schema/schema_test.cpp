#include "profile/schema.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "analysis/files.hpp"
#include "base/words.hpp"
#include "profile/files.hpp"
#include "profile/part_sums.hpp"
#include "profile/rows/findings.hpp"
#include "profile/rows/totals.hpp"
#include "profile/tables.hpp"
#include "report/files.hpp"
#include "report/html/drawing.hpp"
#include "report/schema_help.hpp"

namespace uvmprof {
namespace {

using Names = std::vector<std::string>;

class Schema : public testing::Test {
 protected:
  Schema() { profile::create_schema(database_); }

  Names names(std::string_view query) const {
    Names found;
    for (store::Statement row = database_.prepare(query); row.step();) found.push_back(row.text(0));
    return found;
  }

  Names columns(const std::string& view) const {
    return names("SELECT name FROM pragma_table_info('" + view + "')");
  }

  store::Database database_{":memory:", store::Database::Mode::read_write};
};

TEST_F(Schema, EveryPublicViewAndColumnIsDescribed) {
  Names described_views;
  for (const report::ViewHelp& view : report::public_views()) {
    described_views.push_back(view.name);
    EXPECT_TRUE(view.description.ends_with('.')) << view.name;
    Names described;
    for (const report::ColumnHelp& column : view.columns) described.push_back(column.name);
    EXPECT_EQ(described, columns(view.name)) << view.name;
  }
  EXPECT_EQ(described_views, names("SELECT name FROM sqlite_schema WHERE type IN ('view', 'table')"
                                   " AND name NOT GLOB '_*' ORDER BY rowid"));
}

TEST_F(Schema, ThePromisedColumnsExist) {
  const std::map<std::string, std::string> promised{
      {"runs", "id"},
      {"processes", "id run_id pid"},
      {"devices", "id process_id name"},
      {"streams", "id process_id device_id cuda_id"},
      {"faults",
       "id process_id time_ns processor device_id address access count batch_id allocation_id "
       "allocation_link "
       "launch_id launch_link stream_id stream_link thread_id file line line_link"},
      {"fault_candidates", "fault_id allocation_id launch_id"},
      {"migrations",
       "id process_id start_ns end_ns direction from_device_id to_device_id cause address bytes "
       "allocation_id "
       "launch_id launch_link"},
      {"allocations",
       "id process_id kind name address bytes parent_id file line alloc_ns free_ns end_reason"},
      {"launches", "id process_id kind name device_id stream_id call_ns start_ns end_ns file line"},
      {"findings", "kind allocation_id launch_id cost_ns message fix"},
      {"crashes", "process_id verdict address allocation_id launch_id launch_link message"},
      {"coverage", "process_id event_kind state lost"},
      {"recordings", "process_id source completeness lost_events"}};
  for (const auto& [view, wanted] : promised) {
    const Names present = columns(view);
    std::istringstream words(wanted);
    for (std::string column; words >> column;) {
      EXPECT_EQ(std::ranges::count(present, column), 1) << view << '.' << column;
    }
  }
}

TEST_F(Schema, NamedQueriesAreDocumentedAndUsePublicViewsOnly) {
  ASSERT_GE(report::named_queries().size(), 10U);
  for (const report::NamedQuery& query : report::named_queries()) {
    EXPECT_TRUE(query.question.ends_with('?')) << query.name;
    EXPECT_FALSE(query.notes.empty()) << query.name;
    EXPECT_EQ(query.sql.find(" _"), std::string_view::npos) << query.name;
  }
}

template <typename... Rows>
void expect_every_column() {
  const auto check = [](const std::string& table, std::string_view members) {
    for (const profile::TableColumn& column : profile::todays_tables().at(table))
      EXPECT_TRUE(column.name == "id" || mentions(members, column.name)) << table << '.' << column.name;
  };
  (check(Rows::kTable, Rows::names()), ...);
}

TEST_F(Schema, RowsFillEveryColumnOfTheirTables) {
  using namespace profile;
  expect_every_column<RunRow, DriverParameterRow, ProcessRow, CoverageRow, DoubtRow, WindowRow, DeviceRow,
                      ContextRow, StreamRow, SiteRow, SourceLineRow, StackRow, FrameRow, NameRow, RangeRow,
                      AllocationRow, LaunchShapeRow, LaunchRow, ArgumentSetRow, ArgumentRow,
                      SynchronizationRow, AdviceRow, SignalRow, FailedCallRow, FailedCallArgumentRow,
                      HostMappingRow, TransferShapeRow, TransferRow, FaultRow, BatchRow, MigrationRow,
                      CandidateSetRow, CandidateRow, LaunchServiceRow, DistinctPagesRow, ContestedPagesRow,
                      PagingEventRow, FatalFaultRow, FindingRow, FixRow, TotalRow, MeasureRow, PartRow>();
}

TEST_F(Schema, EveryQueryFilePrepares) {
  for (const auto& files : {analysis_files(), profile_files(), report_files()}) {
    for (const EmbeddedFile& file : files) {
      if (!file.name.ends_with(".sql")) continue;
      // Braces stand for an expression.
      const std::string sql = replaced(file.text, "{}", "0");
      const bool reads_members = sql.find("FROM members") != std::string::npos;
      EXPECT_NO_THROW(database_.prepare(reads_members ? report::html::with_members(sql) : sql)) << file.name;
    }
  }
}

TEST_F(Schema, TheReferenceIsCurrent) {
  std::ostringstream page;
  page << std::ifstream(UVMPROF_SOURCE_DIR "/docs/schema.md").rdbuf();
  EXPECT_TRUE(page.str() == report::schema_reference()) << "Run: uvmprof sql --schema > docs/schema.md";
}

}  // namespace
}  // namespace uvmprof
