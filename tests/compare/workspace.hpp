#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"
#include "profile/file.hpp"
#include "support/scenario.hpp"
#include "support/scratch.hpp"

namespace uvmprof::test {

struct Outcome {
  int code;
  std::string text;  // standard output and error, with runs of blanks made single

  bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
};

#define EXPECT_SAYS(outcome, part) EXPECT_TRUE((outcome).has(part)) << (outcome).text

// Runs the real command in a folder of its own.
class Workspace : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder_.path() + "/" + name; }
  std::vector<std::string> files() const { return list_directory(folder_.path()); }
  std::string contents(const std::string& name) const { return read_file(path(name)).value(); }

  void write(const std::string& name, std::string_view text) const {
    const FileDescriptor file(open(path(name).c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
    ASSERT_TRUE(write_all(file.get(), text.data(), text.size()));
  }

  void change(const std::string& name, std::string_view sql) const {
    store::Database database(path(name), store::Database::Mode::read_write);
    database.execute("PRAGMA synchronous = OFF");
    database.execute(sql);
  }

  std::string query(const std::string& name, const std::string& sql) const {
    return rows(profile::open_profile(path(name)), sql);
  }

  // `arguments` are read by a shell.
  Outcome uvmprof(const std::string& arguments) const {
    const std::string command =
        "cd " + shell_word(folder_.path()) + " && " + shell_word(UVMPROF_BINARY) + " " + arguments + " 2>&1";
    std::FILE* pipe = popen(command.c_str(), "r");
    std::string text;
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) {
      if (letter != ' ' || !text.ends_with(' ')) text += static_cast<char>(letter);
    }
    const int status = pclose(pipe);
    return {WEXITSTATUS(status), text};
  }

 private:
  Scratch folder_;
};

}  // namespace uvmprof::test
