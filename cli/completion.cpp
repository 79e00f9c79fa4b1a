#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "command.hpp"

namespace uvmprof::cli {
namespace {

// Where it offers nothing, bash completes file names. It splits --a=b into three words.
constexpr const char* kBashScript = R"(_uvmprof() {{
  local word=$2 previous=$3 offered=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  COMPREPLY=()
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
    offered='{commands}--help --version'
  else
    case "${{COMP_WORDS[1]}} $previous" in
{cases}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}}
complete -o bashdefault -o default -F _uvmprof uvmprof
)";

// It works both from a folder of $fpath and sourced.
constexpr const char* kZshScript = R"(#compdef uvmprof
_uvmprof() {{
  local -a summaries=(
{commands}  )
  if ((CURRENT == 2)); then
    _describe command summaries
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
    help) _describe command summaries ;;
{cases}  esac
}}
if [[ $funcstack[1] == _uvmprof ]]; then _uvmprof "$@"; else compdef _uvmprof uvmprof; fi
)";

std::string bash_cases(const Command& command) {
  std::string cases;
  std::string flags;
  for (const Option& option : command.options) {
    flags += option.flags().back() + ' ';
    if (option.choices().empty()) continue;
    for (const std::string& flag : option.flags()) {
      cases += fmt::format("      '{} {}') offered='{}' ;;\n", command.name, flag,
                           fmt::join(option.choices(), " "));
    }
  }
  return cases +
         fmt::format("      '{} '*) [[ $word == -* ]] && offered='{}--help' ;;\n", command.name, flags);
}

// One specification for zsh's _arguments.
std::string zsh_option(const Option& option, const std::string& flag) {
  std::string text = (option.repeatable ? "*" : "") + flag;
  if (!option.value.empty()) text += flag.starts_with("--") ? '=' : '+';
  text += '[';
  for (const char letter : option.help.substr(0, option.help.find(". "))) {
    if (letter == ']' || letter == ':' || letter == '\\') text += '\\';
    text += letter;
  }
  text += ']';
  if (!option.choices().empty()) return text + fmt::format(":value:({})", fmt::join(option.choices(), " "));
  return option.value.empty() ? text : text + ":value:_files";
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specifications{"--help[Show help]"};
  for (const Option& option : command.options)
    for (const std::string& flag : option.flags()) specifications.push_back(zsh_option(option, flag));
  if (command.runs_program) {
    specifications.insert(specifications.end(), command.most_operands, ":file:_files");
    specifications.insert(specifications.end(), {"(-):program:_command_names -e", "*::argument:_files"});
  } else {
    specifications.emplace_back("*:file:_files");
  }
  return fmt::format("    {}) _arguments -S {} ;;\n", command.name, shell_command(specifications));
}

int completion(const Arguments& arguments) {
  const std::string& shell = arguments.operands.front();
  const bool bash = shell == "bash";
  if (!bash && shell != "zsh")
    throw Error(fmt::format("there is no completion for '{}'", shell), "Give bash or zsh.", kUsageError);
  std::string names;
  std::string cases;
  for (const auto& [name, command] : commands()) {
    names += bash ? name + ' ' : fmt::format("    {}\n", shell_word(name + ':' + command.summary));
    cases += bash ? bash_cases(command) : zsh_case(command);
  }
  fmt::print(fmt::runtime(bash ? kBashScript : kZshScript), fmt::arg("commands", names),
             fmt::arg("cases", cases));
  return 0;
}

const Registration completion_registration({
    .name = "completion",
    .summary = "Print a script that completes commands and options in a shell",
    .usage = "bash|zsh",
    .least_operands = 1,
    .most_operands = 1,
    .details = "An installation has both scripts under share/, where the shells look for them.",
    .examples = {"source <(uvmprof completion bash)", "uvmprof completion zsh > _uvmprof"},
    .run = completion,
});

}  // namespace
}  // namespace uvmprof::cli
