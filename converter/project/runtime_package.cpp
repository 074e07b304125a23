#include "project/runtime_package.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <vector>

#include "output/zip.h"
#include "project/source_tree.h"
#include "rules/call_template.h"
#include "system/cache.h"
#include "system/threads.h"
#include "text/strings.h"

namespace paddlify {
namespace {

Tree read_runtime(const std::string& runtime, const std::string& prefix) {
  if (!is_file(runtime + "/__init__.py")) {
    throw UserError(concat({"cannot find the runtime package", runtime.empty() ? "" : " at ", runtime,
                            "; reinstall paddlify, or set PADDLIFY_RUNTIME to the paddlify_rt folder"}));
  }
  Tree tree{{prefix, {Entry::Type::Folder, 0755}}};
  std::vector<Diagnostic> diagnostics;
  add_source_tree(runtime, {prefix, std::string(kRuntimeModule)}, tree, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.code.severity == Severity::Error) throw UserError(diagnostic.message);
  }
  return tree;
}

// The kernels are a shared library, so the wheel is for this kind of machine.
std::string wheel_tag() {
  utsname host{};
  uname(&host);
  return concat({"py3-none-", lower_case(host.sysname), "_", host.machine});
}

constexpr std::string_view kWheelStem = "paddlify_rt-" PADDLIFY_VERSION;

using WheelFiles = std::vector<std::pair<std::string, Entry>>;

WheelFiles wheel_files(const std::string& runtime) {
  WheelFiles files;
  for (auto& [path, entry] : read_runtime(runtime, std::string(kRuntimeModule))) {
    if (entry.type != Entry::Type::Folder)
      files.emplace_back(path, Entry{.origin = runtime + path.substr(kRuntimeModule.size())});
  }
  files.emplace_back(concat({kWheelStem, ".dist-info/METADATA"}),
                     Entry{.content = "Metadata-Version: 2.1\nName: paddlify-rt\nVersion: " PADDLIFY_VERSION
                                      "\nSummary: The runtime of projects converted by paddlify\n"
                                      "License: Apache-2.0\nRequires-Python: >=3.9\n"
                                      // Paddle imports setuptools without requiring it.
                                      "Requires-Dist: setuptools\n"});
  files.emplace_back(
      concat({kWheelStem, ".dist-info/WHEEL"}),
      Entry{.content =
                concat({"Wheel-Version: 1.0\nGenerator: paddlify\nRoot-Is-Purelib: false\nTag: ", wheel_tag(), "\n"})});
  return files;
}

// Changes whenever one of the files does, and costs no reading.
std::string state_of(const WheelFiles& files) {
  std::string state;
  for (const auto& [name, entry] : files) {
    struct stat status {};
    if (!entry.content && stat(entry.origin.c_str(), &status) != 0) throw_system_error("read", entry.origin);
    state += concat({entry.origin, entry.content.value_or("")});
    for (const int64_t number : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                                 status.st_ctim.tv_nsec}) {
      state.append(" ").append(std::to_string(number));
    }
  }
  return state;
}

std::string pack_wheel(const WheelFiles& files, unsigned jobs) {
  std::vector<ZipMember> members(files.size());
  std::vector<std::string> record(files.size());
  parallel_for(files.size(), jobs, [&](size_t at) {
    const auto& [name, entry] = files[at];
    const std::string content = content_of(entry);
    members[at] = compressed_member(name, content);
    record[at] = concat({name, ",sha256=", digest_of(content), ",", std::to_string(content.size()), "\n"});
  });
  const std::string name = concat({kWheelStem, ".dist-info/RECORD"});
  members.push_back(compressed_member(name, concat({joined(record, ""), name, ",,\n"})));
  return zip_archive(members);
}

}  // namespace

void add_unpacked_runtime(const std::string& runtime, Tree& tree) {
  for (auto& [path, entry] : read_runtime(runtime, join_name(kSupportFolder, kRuntimeModule, '/'))) tree[path] = entry;
}

std::string runtime_wheel_path() { return concat({kSupportFolder, "/", kWheelStem, "-", wheel_tag(), ".whl"}); }

// Packing takes several times as long as the rest of a small run.
Entry runtime_wheel(const std::string& runtime, unsigned jobs) {
  const WheelFiles files = wheel_files(runtime);
  return cached(state_of(files), [&] { return pack_wheel(files, jobs); });
}

}  // namespace paddlify
