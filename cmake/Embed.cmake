# Writes OUTPUT, a C++ source whose FUNCTION returns FILES as text. See uvmprof_embed.
set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${path})
  file(READ ${path} text)
  string(APPEND entries "      {\"${name}\", R\"uvmprof_embed(${text})uvmprof_embed\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.hpp\"
namespace uvmprof {
std::span<const EmbeddedFile> ${FUNCTION}() {
  static const EmbeddedFile files[] = {
${entries}  };
  return files;
}
}
")
