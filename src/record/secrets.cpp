#include "record/secrets.hpp"

#include <vector>

#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::record {
namespace {

constexpr std::string_view kMask = "***";

// By the end of the name, so that --max-tokens, --tokenizer and --password-file are left alone.
bool names_secret(std::string_view name) {
  std::string letters = lowered(name);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_' || letter == '.'; });
  for (const std::string_view ending :
       {"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey",
        "privatekey", "accountkey", "credential", "credentials", "authorization", "bearer"}) {
    if (letters.ends_with(ending)) return true;
  }
  return false;
}

bool is_name_letter(char letter) { return is_word_letter(letter) || letter == '-' || letter == '.'; }

size_t name_length(std::string_view text) {
  return std::ranges::find_if_not(text, is_name_letter) - text.begin();
}

// Whether the word after this one is its secret value.
bool introduces_secret(std::string_view word) {
  return (word.starts_with('-') || word == "Bearer") && name_length(word) == word.size() &&
         names_secret(word);
}

// Up to a blank, or to the end of the quotes that the value stands in. `open_quote` began before it.
size_t value_length(std::string_view text, char open_quote) {
  if (open_quote != 0) return std::min(text.find(open_quote), text.size());
  size_t length = 0;
  while (length < text.size() && std::string_view(" \t\n;&|").find(text[length]) == text.npos) {
    const char letter = text[length];
    if (letter == '\'' || letter == '"') length = std::min(text.find(letter, length + 1), text.size());
    length += letter == '\\' ? 2 : 1;
  }
  return std::min(length, text.size());
}

// `rest` follows "scheme:". Gives where the password of "//user:password@host" starts, and its length.
std::pair<size_t, size_t> url_password(std::string_view rest) {
  if (!rest.starts_with("//")) return {};
  const std::string_view authority = rest.substr(0, rest.find_first_of("/ \t\n", 2));
  const size_t colon = authority.find(':');
  const size_t at = authority.rfind('@');
  return at != rest.npos && colon < at ? std::pair(colon + 1, at - colon - 1) : std::pair<size_t, size_t>();
}

std::string word_without_secrets(std::string_view word) {
  const size_t length = name_length(word);
  const bool assigns = word.substr(length).starts_with('=') || word.substr(length).starts_with(": ");
  if (!assigns || !names_secret(word.substr(0, length))) return without_secrets(word);
  // The rest of the word goes, as a blank in it may be part of the value.
  return std::string(word.substr(0, length + 1)).append(kMask);
}

}  // namespace

std::string without_secrets(std::string_view script) {
  std::string kept;
  const auto keep = [&](size_t length) {
    kept += script.substr(0, length);
    script.remove_prefix(std::min(length, script.size()));
  };
  const auto mask = [&](size_t length) {
    if (length > 0) kept += kMask;
    script.remove_prefix(length);
  };
  while (!script.empty()) {
    const std::string_view name = script.substr(0, name_length(script));
    const char open_quote = kept.ends_with('\'') || kept.ends_with('"') ? kept.back() : '\0';
    keep(name.size() + 1);
    const char after = kept.back();
    if (name.empty()) continue;
    if (after == ' ' && introduces_secret(name) && !script.starts_with("--")) {
      mask(value_length(script, 0));
    } else if ((after == '=' || (after == ':' && open_quote != 0)) && names_secret(name)) {
      mask(value_length(script, open_quote));
    } else if (const auto [start, length] = url_password(script); after == ':' && length > 0) {
      keep(start);
      mask(length);
    }
  }
  return kept;
}

std::string command_without_secrets(std::span<const std::string> words) {
  std::vector<std::string> kept;
  for (size_t index = 0; index < words.size(); ++index) {
    const bool is_secret =
        index > 0 && introduces_secret(words[index - 1]) && !words[index].starts_with("--");
    kept.push_back(is_secret ? std::string(kMask) : word_without_secrets(words[index]));
  }
  return shell_command(kept);
}

}  // namespace uvmprof::record
