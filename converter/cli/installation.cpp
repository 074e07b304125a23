#include "cli/installation.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "system/paths.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string executable() { return real_path("/proc/self/exe"); }

std::string executable_folder() { return std::string(parent_of(executable(), '/')); }

// The wheel puts the executable in PREFIX/bin and its packages in that prefix's site-packages.
std::string installed_package(std::string_view package) {
  const std::string prefix(parent_of(executable_folder(), '/'));
  std::vector<std::string> sites{prefix};
  for (const char* lib : {"/lib/", "/lib64/"}) {
    if (!is_folder(prefix + lib)) continue;
    for (const std::string& name : list_folder(prefix + lib)) {
      if (!name.starts_with("python")) continue;
      for (const char* site : {"/site-packages", "/dist-packages"}) sites.push_back(concat({prefix, lib, name, site}));
    }
  }
  const auto found = std::find_if(sites.begin(), sites.end(), [](const std::string& site) {
    return is_folder(site + "/paddlify-" PADDLIFY_VERSION ".dist-info");
  });
  return found == sites.end() ? "" : concat({*found, "/", package});
}

std::string find_package(const char* variable, [[maybe_unused]] std::string_view folder, std::string_view package) {
  if (const char* chosen = std::getenv(variable)) return chosen;
#ifdef PADDLIFY_CHECKOUT
  if (std::string path = concat({PADDLIFY_CHECKOUT "/", folder, "/", package}); is_folder(path)) return path;
#endif
  return installed_package(package);
}

[[noreturn]] void become(std::vector<std::string> words, const std::vector<std::string>& arguments) {
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  throw_system_error("start", words[0]);
}

}  // namespace

std::string find_runtime() { return find_package("PADDLIFY_RUNTIME", "runtime_ops", "paddlify_rt"); }

std::string find_cpp_front_end() {
  if (const char* chosen = std::getenv("PADDLIFY_CPP")) return chosen;
  if (std::string sibling = executable_folder() + "/paddlify-cpp"; is_file(sibling)) return sibling;
  return installed_package("paddlify") + "/front_end/paddlify-cpp";
}

std::string default_python() {
  if (const char* chosen = std::getenv("PADDLIFY_PYTHON")) return chosen;
  if (std::string sibling = executable_folder() + "/python3"; is_file(sibling)) return sibling;
#ifdef PADDLIFY_CHECKOUT
  if (std::string made = PADDLIFY_CHECKOUT "/.envs/paddle/bin/python3"; is_file(made)) return made;
#endif
  return "python3";
}

void become_checker(const std::vector<std::string>& arguments) {
  const std::string launcher = find_package("PADDLIFY_CHECKER", "consistency_check", "paddlify_check") + "/launch.py";
  if (!is_file(launcher)) throw UserError("cannot find the paddlify_check package; reinstall paddlify");
  setenv("PADDLIFY_EXECUTABLE", executable().c_str(), 1);
  setenv("PADDLIFY_RUNTIME", find_runtime().c_str(), 1);
  become({default_python(), launcher, "cli.main"}, arguments);
}

void become_weights_tool(const std::vector<std::string>& arguments) {
  const std::string launcher = find_runtime() + "/_weights/launch.py";
  if (!is_file(launcher)) throw UserError("cannot find the runtime; reinstall paddlify");
  become({default_python(), launcher}, arguments);
}

}  // namespace paddlify
