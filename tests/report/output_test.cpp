#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/handles.hpp"
#include "base/readable.hpp"
#include "captured.hpp"
#include "report/escape.hpp"
#include "report/progress.hpp"
#include "report/table.hpp"

namespace uvmprof::report {
namespace {

std::string printed(std::string_view query, Format format, Values values = Values::readable,
                    size_t width = Terminal::kUnlimited) {
  const store::Database database(":memory:", store::Database::Mode::read_write);
  store::Statement rows = database.prepare(query);
  return test::captured(
      [&](std::FILE* out) { print_rows(rows, Terminal(out, width, false), format, values); });
}

TEST(Readable, QuantitiesKeepThreeDigits) {
  EXPECT_EQ(bytes_text(0), "0 B");
  EXPECT_EQ(bytes_text(4096), "4 KiB");
  EXPECT_EQ(bytes_text(3840LL << 20), "3.75 GiB");
  EXPECT_EQ(duration_text(12'540'000), "12.5 ms");
  EXPECT_EQ(duration_text(999'900), "1.00 ms");
  EXPECT_EQ(count_text(-123456), "-123,456");
  EXPECT_EQ(counted(1, "batch", "es"), "1 batch");
  EXPECT_EQ(percent_text(0.00001), "<0.1%");
  EXPECT_EQ(percent_text(0.42), "42%");
}

TEST(Readable, NamesLoseParametersAndLongTemplateArguments) {
  EXPECT_EQ(short_name("void ns::scale<Pair<int, int>, 4>(float*, int)"), "ns::scale<...>");
  EXPECT_EQ(short_name("void (anonymous namespace)::add<float>(float*)"), "add<float>");
  EXPECT_EQ(short_name("std::enable_if<!(false), void>::type gemv::kernel<int, int>(int)"),
            "gemv::kernel<int, int>");
  EXPECT_EQ(short_name("operator new(unsigned long)"), "operator new");
  EXPECT_EQ(short_name("(ambiguous)"), "(ambiguous)");
  EXPECT_EQ(short_name("operator<(A, B)"), "operator<(A, B)");
}

TEST(Table, ShowsUnitsAndNeverShowsNullAsZero) {
  EXPECT_EQ(printed("SELECT 'k(int)' AS kernel, 1500 AS paging_ns, NULL AS gpu_faults", Format::table),
            "kernel   paging  GPU faults\n"
            "k       1.50 us         n/r\n"
            "n/r: not recorded, or none seen by a source that cannot prove there were none.\n");
}

TEST(Table, ProgramsGetRawValues) {
  const char* query = "SELECT 'k(int)' AS kernel, 1500 AS paging_ns, NULL AS n, 2.0 AS r, x'00ff' AS b";
  EXPECT_EQ(printed(query, Format::csv), "kernel,paging_ns,n,r,b\nk(int),1500,,2.0,00ff\n");
  EXPECT_EQ(printed(query, Format::json),
            "[\n{\"kernel\":\"k(int)\",\"paging_ns\":1500,\"n\":null,\"r\":2.0,\"b\":\"00ff\"}\n]\n");
  EXPECT_EQ(printed("SELECT 1 WHERE 0", Format::json), "[]\n");
}

TEST(Table, ClipsLabelsToFitATerminalButNeverNumbers) {
  EXPECT_EQ(printed("SELECT 'abcdefghijklmnopqrstuvwxyz' AS name, 1234567 AS faults", Format::table,
                    Values::readable, 25),
            "name               faults\nabcdef..uvwxyz  1,234,567\n");
}

TEST(Table, StreamsPastTheRowsThatSetItsWidths) {
  const std::string text = printed(
      "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 10000) SELECT i FROM n", Format::table);
  EXPECT_TRUE(text.starts_with("   i\n   1\n"));
  EXPECT_TRUE(text.ends_with("\n9999\n10000\n"));
}

TEST(Escape, UsersTextStaysText) {
  EXPECT_EQ(csv_field("=cmd()"), "'=cmd()");
  EXPECT_EQ(csv_field(" @a,\"b\"\n\033[2J"), "\"' @a,\"\"b\"\"\n\\x1b[2J\"");
  EXPECT_EQ(json_string("</script><!--\033\xff\""), R"("\u003c/script>\u003c!--\u001b\ufffd\"")");
  EXPECT_EQ(csv_field("a\xe2\x80\xaez\xe2\x80\xac"), "a\\u202ez\\u202c");
  EXPECT_EQ(printed("SELECT char(8294, 1564) AS a", Format::table, Values::raw), "a\n\\u2066\\u061c\n");
  EXPECT_EQ(printed("SELECT char(27) || '[2J' AS a", Format::table, Values::raw), "a\n\\x1b[2J\n");
}

TEST(Terminal, WrapsWithAHangingIndent) {
  EXPECT_EQ(test::captured([](std::FILE* out) {
              Terminal(out, 24, false).paragraph("one two three four five six\nseven", Style::bad, "1. ");
            }),
            "1. one two three four\n   five six\n   seven\n");
}

TEST(Terminal, HasNoColourInAPipe) {
  EXPECT_EQ(test::captured([](std::FILE* out) { Terminal(out).line("a", Style::bad); }), "a\n");
  EXPECT_EQ(test::captured([](std::FILE* out) { Terminal(out, 80, true).line("a", Style::bold); }),
            "\033[1ma\033[0m\n");
}

// A terminal, and what has been drawn on it.
class Screen {
 public:
  Screen() {
    EXPECT_EQ(unlockpt(master_.get()), 0);
    terminal = std::fopen(ptsname(master_.get()), "w");
  }

  void wait_for(std::string_view ending) {
    for (char letter = 0; !text_.ends_with(ending) && read(master_.get(), &letter, 1) == 1;) text_ += letter;
  }

  std::string close() {
    std::fclose(terminal);
    wait_for("nothing draws this");
    return text_;
  }

  std::FILE* terminal;

 private:
  FileDescriptor master_{posix_openpt(O_RDWR | O_NOCTTY)};
  std::string text_;
};

TEST(Progress, ShowsOnlyAfterASecondAndOnlyOnATerminal) {
  Screen screen;
  EXPECT_EQ(test::captured([&](std::FILE* pipe) {
              Progress("Quick", 4, screen.terminal).update(1);
              Progress hidden("Step", 4, pipe);
              Progress shown("Step", 4, screen.terminal);
              shown.update(2);
              hidden.update(2);
              screen.wait_for("%");
            }),
            "");
  const std::string text = screen.close();
  EXPECT_TRUE(text.starts_with("\rStep")) << text;
  EXPECT_TRUE(text.ends_with("\rStep [###############               ]  50%\r" + std::string(42, ' ') + "\r"))
      << text;
}

TEST(Progress, AnOuterStepTicksUnaidedOnceAnInnerOneIsOver) {
  Screen screen;
  {
    const Progress outer("Outer", 0, screen.terminal);
    {
      const Progress inner("Inner", 1, screen.terminal);
      screen.wait_for("%");
    }
    screen.wait_for("Outer");
  }
  const std::string text = screen.close();
  EXPECT_GT(text.rfind("Outer"), text.rfind("Inner")) << text;
}

}  // namespace
}  // namespace uvmprof::report
