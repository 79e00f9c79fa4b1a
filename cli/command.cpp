#include "command.hpp"

#include <fmt/core.h>

#include <algorithm>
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

bool takes_value(const Command& command, const std::string& word) {
  return std::any_of(command.options.begin(), command.options.end(), [&](const Option& option) {
    return !option.value.empty() && std::ranges::count(option.flags(), word) != 0;
  });
}

// Cuts the program off the end of `words`, so that its own options are left alone.
std::vector<std::string> take_program(const Command& command, std::vector<std::string>& words) {
  size_t operands = 0;
  for (size_t index = 0; index < words.size(); index += takes_value(command, words[index]) ? 2 : 1) {
    const bool separator = words[index] == "--";
    if (separator || (!words[index].starts_with('-') && operands++ == command.most_operands)) {
      std::vector<std::string> program(words.begin() + static_cast<ptrdiff_t>(index) + (separator ? 1 : 0),
                                       words.end());
      words.resize(index);
      return program;
    }
  }
  return {};
}

void check_values(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    const auto given = arguments.options.find(option.name());
    if (given == arguments.options.end()) continue;
    const auto& [name, values] = *given;
    if (values.size() > 1 && !option.repeatable)
      usage_error(command, fmt::format("--{} is given twice", name));
    const std::vector<std::string> choices = option.choices();
    for (const std::string& value : values) {
      if (!choices.empty() && std::ranges::count(choices, value) == 0) {
        usage_error(command, fmt::format("--{} takes {}, not '{}'", name, option.value, value));
      }
    }
  }
}

}  // namespace

std::string Option::name() const { return names.substr(0, names.find(',')); }

std::vector<std::string> Option::flags() const {
  if (names == name()) return {"--" + names};
  return {"-" + names.substr(name().size() + 1), "--" + name()};
}

std::vector<std::string> Option::choices() const {
  std::vector<std::string> choices;
  if (value.find('|') == std::string::npos) return choices;
  std::istringstream words(value);
  for (std::string word; std::getline(words, word, '|');) choices.push_back(word);
  return choices;
}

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

Arguments parse_arguments(const Command& command, std::vector<std::string> words) {
  Arguments arguments;
  if (command.runs_program) arguments.program = take_program(command, words);
  const po::options_description description = describe(command);
  try {
    po::command_line_parser parser(words);
    parser.options(description)
        .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
    for (const po::option& option : parser.run().options) {
      std::vector<std::string>& values =
          option.position_key >= 0 ? arguments.operands : arguments.options[option.string_key];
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
  std::string help = fmt::format("uvmprof: {}\n\nCommands:\n", kPurpose);
  for (const auto& [name, command] : commands()) help += fmt::format("  {:<10} {}\n", name, command.summary);
  return help + "\nStart with `uvmprof run ./app`. `uvmprof COMMAND --help` has options and examples.\n";
}

}  // namespace uvmprof::cli
