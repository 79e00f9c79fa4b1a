// Profiles are passed around, so the command lines in them leave out what is plainly a secret.
#pragma once

#include <span>
#include <string>

namespace uvmprof::record {

// The command, quoted for a shell, with *** for the values of options and variables such as --token or
// DB_PASSWORD, and for the password in a URL.
std::string command_without_secrets(std::span<const std::string> words);

// The same for a command that is already one text, as a script is.
std::string without_secrets(std::string_view script);

}  // namespace uvmprof::record
