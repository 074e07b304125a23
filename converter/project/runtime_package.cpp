#include "project/runtime_package.h"

#include <sys/utsname.h>
#define ZLIB_CONST
#include <zlib.h>

#include <stdexcept>
#include <vector>

#include "project/source_tree.h"
#include "rules/call_template.h"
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

struct Member {
  std::string name;
  std::string deflated;
  std::string record;  // Its line of the wheel's RECORD.
  size_t size = 0;
  size_t checksum = 0;
};

Member pack(const std::string& name, std::string_view content) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string deflated(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = static_cast<uInt>(content.size());
  stream.next_out = reinterpret_cast<Bytef*>(deflated.data());
  stream.avail_out = static_cast<uInt>(deflated.size());
  const size_t checksum = crc32(0, stream.next_in, stream.avail_in);
  const int result = deflate(&stream, Z_FINISH);
  deflated.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw std::logic_error("zlib could not compress " + name);
  return {name, std::move(deflated),
          concat({name, ",sha256=", digest_of(content), ",", std::to_string(content.size()), "\n"}), content.size(),
          checksum};
}

// Little-endian fields, each a value and its width in bytes.
std::string fields(std::initializer_list<std::pair<size_t, int>> values) {
  std::string bytes;
  for (auto [value, width] : values) {
    for (; width > 0; --width, value /= 256) bytes += static_cast<char>(value % 256);
  }
  return bytes;
}

std::string zip(const std::vector<Member>& members) {
  constexpr size_t kZipVersion = 20;
  constexpr size_t kMadeOnUnix = 0x0300;
  constexpr size_t kUtf8Names = 0x0800;
  constexpr size_t kFirstOfJanuary1980 = 0x21;
  constexpr size_t kRegularFile = size_t{0100644} << 16U;
  std::string body;
  std::string directory;
  for (const Member& member : members) {
    const std::string common = fields({{kZipVersion, 2},
                                       {kUtf8Names, 2},
                                       {Z_DEFLATED, 2},
                                       {0, 2},
                                       {kFirstOfJanuary1980, 2},
                                       {member.checksum, 4},
                                       {member.deflated.size(), 4},
                                       {member.size, 4},
                                       {member.name.size(), 2},
                                       {0, 2}});
    directory += concat({"PK\1\2", fields({{kMadeOnUnix + kZipVersion, 2}}), common,
                         fields({{0, 6}, {kRegularFile, 4}, {body.size(), 4}}), member.name});
    body += concat({"PK\3\4", common, member.name, member.deflated});
  }
  return concat(
      {body, directory, "PK\5\6",
       fields({{0, 4}, {members.size(), 2}, {members.size(), 2}, {directory.size(), 4}, {body.size(), 4}, {0, 2}})});
}

// The kernels are a shared library, so the wheel is for this kind of machine.
std::string wheel_tag() {
  utsname host{};
  uname(&host);
  return concat({"py3-none-", lower_case(host.sysname), "_", host.machine});
}

}  // namespace

void add_unpacked_runtime(const std::string& runtime, Tree& tree) {
  for (auto& [path, entry] : read_runtime(runtime, join_name(kSupportFolder, kRuntimeModule, '/'))) tree[path] = entry;
}

std::string add_runtime_wheel(const std::string& runtime, unsigned jobs, Tree& tree) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const auto& [path, entry] : read_runtime(runtime, std::string(kRuntimeModule))) {
    if (entry.type != Entry::Type::Folder)
      files.emplace_back(path, concat({runtime, path.substr(kRuntimeModule.size())}));
  }
  std::vector<Member> members(files.size());
  parallel_for(files.size(), jobs, [&](size_t i) { members[i] = pack(files[i].first, read_file(files[i].second)); });

  const std::string stem = concat({kRuntimeModule, "-", PADDLIFY_VERSION});
  const std::string info = stem + ".dist-info/";
  members.push_back(pack(info + "METADATA", "Metadata-Version: 2.1\nName: paddlify-rt\nVersion: " PADDLIFY_VERSION
                                            "\nSummary: The runtime of projects converted by paddlify\n"
                                            "License: Apache-2.0\nRequires-Python: >=3.9\n"
                                            // Paddle imports setuptools without requiring it.
                                            "Requires-Dist: setuptools\n"));
  members.push_back(
      pack(info + "WHEEL",
           concat({"Wheel-Version: 1.0\nGenerator: paddlify\nRoot-Is-Purelib: false\nTag: ", wheel_tag(), "\n"})));
  std::string record;
  for (const Member& member : members) record += member.record;
  members.push_back(pack(info + "RECORD", concat({record, info, "RECORD,,\n"})));

  std::string path = concat({kSupportFolder, "/", stem, "-", wheel_tag(), ".whl"});
  tree[path] = {.content = zip(members)};
  return path;
}

}  // namespace paddlify
