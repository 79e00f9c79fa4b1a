#include "report/output.hpp"

#include <memory>

#include "base/error.hpp"
#include "report/progress.hpp"
#include "store/inputs.hpp"
#include "store/output_file.hpp"

namespace uvmprof::report {

std::string write_file(const std::string& path, bool overwrite, std::span<const std::string> inputs,
                       const std::function<void(std::FILE*)>& write) {
  store::refuse_input_as_output(path, inputs);
  store::OutputFile file(path, overwrite);
  const Progress progress("Writing " + path);
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.temporary_path().c_str(), "we"),
                                                         std::fclose);
  if (stream) write(stream.get());
  if (!stream || std::ferror(stream.get()) != 0 || std::fclose(stream.release()) != 0) {
    throw Error("cannot write " + path + ": " + errno_text(),
                "Free some space, or choose another output file.");
  }
  file.publish();
  return file.path();
}

}  // namespace uvmprof::report
