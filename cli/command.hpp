// A command describes its arguments as data, from which parsing, help, the manual and completion are made.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace uvmprof::cli {

inline constexpr int kUsageError = 2;
inline constexpr std::string_view kPurpose = "a profiler and page-fault analyzer for CUDA Unified Memory";

struct Option {
  std::string names;  // "output,o"
  std::string value;  // "FILE"; or "a|b|c", which also limits it; empty for a switch
  std::string help;
  bool repeatable = false;

  std::string name() const;                  // "output"
  std::vector<std::string> flags() const;    // "-o", "--output"
  std::vector<std::string> choices() const;  // none if any value will do
};

class Arguments {
 public:
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::vector<std::string> operands;
  std::vector<std::string> program;  // for a command that runs one: its name and arguments

  bool has(std::string_view option) const { return options.contains(option); }
  std::optional<std::string> text(std::string_view option) const;
  std::optional<int64_t> integer(std::string_view option, int64_t least = 0) const;
  std::string required(std::string_view option) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::string usage;  // what follows the name
  std::vector<Option> options;
  size_t least_operands = 0;
  size_t most_operands = 0;
  bool runs_program = false;  // everything after the operands, or after --, is the program
  std::string details;        // paragraphs for --help
  std::vector<std::string> examples;
  int (*run)(const Arguments&) = nullptr;
};

// Every command, by name.
std::map<std::string, Command>& commands();

// Each command's file defines one of these.
struct Registration {
  explicit Registration(Command command) { commands().emplace(command.name, command); }
};

Arguments parse_arguments(const Command& command, std::vector<std::string> words);

std::string command_help(const Command& command);
std::string overview_help();

}  // namespace uvmprof::cli
