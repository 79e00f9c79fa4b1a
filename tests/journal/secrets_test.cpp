#include "record/secrets.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace uvmprof::record {
namespace {

using Words = std::vector<std::string>;

TEST(Secrets, AreMaskedHoweverTheyAreGiven) {
  for (const Words& words : std::vector<Words>{{"app", "--token=hunter2"},
                                               {"app", "--hf-token", "hunter2"},
                                               {"app", "--Password=two hunter2"},
                                               {"env", "AWS_SECRET_ACCESS_KEY=hunter2", "app"},
                                               {"app", "--db", "postgres://me:hunter2@db/x"},
                                               {"curl", "-H", "Authorization: Bearer hunter2"},
                                               {"sh", "-c", "app --api_key 'a hunter2' && true"}}) {
    for (const std::string& masked :
         {command_without_secrets(words), without_secrets(shell_command(words))}) {
      EXPECT_EQ(masked.find("hunter2"), std::string::npos) << masked;
      EXPECT_NE(masked.find("***"), std::string::npos) << masked;
    }
  }
}

TEST(Secrets, OptionsThatOnlySoundLikeThemStay) {
  const Words words{"app",   "--max-tokens",      "5", "--tokenizer=bpe", "--password-file",
                    "p.txt", "http://host:80/a@b"};
  EXPECT_EQ(command_without_secrets(words), shell_command(words));
}

}  // namespace
}  // namespace uvmprof::record
