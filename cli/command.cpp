#include "command.hpp"

#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <charconv>
#include <sstream>

#include "base/error.hpp"

namespace uvmprof::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpColumns = 100;

po::options_description describe(const Command& command) {
  po::options_description description("Options", kHelpColumns);
  for (const Option& option : command.options) {
    if (option.value.empty()) {
      description.add_options()(option.names.c_str(), option.help.c_str());
    } else {
      description.add_options()(option.names.c_str(), po::value<std::string>()->value_name(option.value),
                                option.help.c_str());
    }
  }
  description.add_options()("help,h", "Show this help.");
  return description;
}

[[noreturn]] void usage_error(const Command& command, const std::string& cause) {
  throw Error(cause, fmt::format("See `uvmprof {} --help`.", command.name), kUsageError);
}

// Sorts words that are not options into operands and the program, whose own options are left alone.
po::command_line_parser::style_parser operand_parser(const Command& command, Arguments& arguments) {
  return [&](std::vector<std::string>& words) {
    const bool separator = words.front() == "--";
    if (!separator && words.front().size() > 1 && words.front().starts_with('-'))
      return std::vector<po::option>();
    if (separator) words.erase(words.begin());
    if (command.runs_program && (separator || arguments.operands.size() == command.most_operands)) {
      arguments.program = std::exchange(words, {});
    } else {
      const auto end = separator ? words.end() : words.begin() + 1;
      arguments.operands.insert(arguments.operands.end(), words.begin(), end);
      words.erase(words.begin(), end);
    }
    return std::vector<po::option>();
  };
}

void check_values(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    const auto given = arguments.options.find(option.names.substr(0, option.names.find(',')));
    if (given == arguments.options.end()) continue;
    const auto& [name, values] = *given;
    if (values.size() > 1 && !option.repeatable)
      usage_error(command, fmt::format("--{} is given twice", name));
    if (option.value.find('|') == std::string::npos) continue;
    for (const std::string& value : values) {
      if (value.find('|') != std::string::npos ||
          ("|" + option.value + "|").find("|" + value + "|") == std::string::npos) {
        usage_error(command, fmt::format("--{} takes {}, not '{}'", name, option.value, value));
      }
    }
  }
}

}  // namespace

std::optional<std::string> Arguments::text(std::string_view option) const {
  const auto found = options.find(option);
  if (found == options.end() || found->second.empty()) return std::nullopt;
  return found->second.back();
}

std::optional<int64_t> Arguments::integer(std::string_view option, int64_t least) const {
  const std::optional<std::string> word = text(option);
  if (!word) return std::nullopt;
  int64_t value = 0;
  const char* end = word->data() + word->size();
  const auto [stop, error] = std::from_chars(word->data(), end, value);
  if (error != std::errc() || stop != end || value < least) {
    throw Error(fmt::format("--{} takes a whole number, not '{}'", option, *word),
                fmt::format("Give {} or more.", least), kUsageError);
  }
  return value;
}

std::string Arguments::required(std::string_view option) const {
  if (std::optional<std::string> value = text(option)) return *value;
  throw Error(fmt::format("--{} is missing", option), "Add it; --help shows examples.", kUsageError);
}

std::map<std::string, Command>& commands() {
  static std::map<std::string, Command> all;
  return all;
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  const po::options_description description = describe(command);
  try {
    po::command_line_parser parser(words);
    parser.options(description)
        .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
        .extra_style_parser(operand_parser(command, arguments));
    for (const po::option& option : parser.run().options) {
      std::vector<std::string>& values = arguments.options[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::error& error) {
    usage_error(command, error.what());
  }
  if (arguments.has("help")) return arguments;

  check_values(command, arguments);
  if (arguments.operands.size() > command.most_operands) {
    usage_error(command, fmt::format("unexpected argument '{}'", arguments.operands[command.most_operands]));
  }
  if (arguments.operands.size() < command.least_operands ||
      (command.runs_program && arguments.program.empty())) {
    usage_error(command, fmt::format("an argument is missing: uvmprof {} {}", command.name, command.usage));
  }
  return arguments;
}

std::string command_help(const Command& command) {
  std::ostringstream help;
  help << "Usage: uvmprof " << command.name << ' ' << command.usage << "\n\n" << command.summary << "\n\n";
  if (!command.details.empty()) help << command.details << "\n\n";
  help << describe(command) << "\nExamples:\n";
  for (const std::string& example : command.examples) help << "  " << example << '\n';
  return help.str();
}

std::string overview_help() {
  std::string help = "uvmprof: a profiler and page-fault analyzer for CUDA Unified Memory\n\nCommands:\n";
  for (const auto& [name, command] : commands()) help += fmt::format("  {:<9} {}\n", name, command.summary);
  return help + "\nStart with `uvmprof run ./app`. `uvmprof COMMAND --help` has options and examples.\n";
}

}  // namespace uvmprof::cli
