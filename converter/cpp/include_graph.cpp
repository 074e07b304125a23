#include "cpp/include_graph.h"

#include <algorithm>
#include <filesystem>

namespace paddlify::cpp {
namespace {

using ByFileName = std::multimap<std::string_view, size_t>;

size_t shared_length(std::string_view a, std::string_view b) {
  return static_cast<size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin());
}

// The build's include folders are not known. So it is the file beside the includer, or else the nearest that fits.
void link(Include& include, const Source& includer, const std::vector<Source>& sources, const ByFileName& files) {
  const std::string beside = (std::filesystem::path(includer.path).parent_path() / include.name).lexically_normal();
  size_t best = 0;
  for (auto [at, end] = files.equal_range(last_part(include.name, '/')); at != end; ++at) {
    const std::string& path = sources[at->second].path;
    const size_t nearness = path == beside ? SIZE_MAX : shared_length(path, includer.path);
    if (nearness <= best || path == includer.path || (path != beside && !path.ends_with("/" + include.name))) continue;
    best = nearness;
    include.file = at->second;
    include.folder = path == beside ? parent_of(includer.path, '/') : path.substr(0, path.size() - include.name.size());
  }
}

bool names_tensor(const Source& source, const CppRules& rules) {
  const auto& tokens = source.tokens;
  for (size_t at = 2; at < tokens.size(); ++at) {
    if (tokens[at].text == "Tensor" && tokens[at - 1].text == "::" && rules.namespaces.contains(tokens[at - 2].text) &&
        (at < 3 || tokens[at - 3].text != "::")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<size_t> reached_from(size_t start, const std::vector<Source>& sources) {
  std::vector<size_t> order{start};
  std::set<size_t> seen{start};
  for (size_t next = 0; next < order.size(); ++next) {
    for (const Include& include : sources[order[next]].includes) {
      if (include.file && seen.insert(*include.file).second) order.push_back(*include.file);
    }
  }
  return order;
}

void link_includes(std::vector<Source>& sources, const CppRules& rules) {
  ByFileName files;
  for (size_t at = 0; at < sources.size(); ++at) files.emplace(last_part(sources[at].path, '/'), at);
  std::vector<bool> names_torch(sources.size()), includes_tensors(sources.size());
  for (size_t at = 0; at < sources.size(); ++at) {
    for (Include& include : sources[at].includes) {
      link(include, sources[at], sources, files);
      const CppReplacement* ours = include.file ? nullptr : rules.header(include.name);
      if (ours == nullptr) continue;
      names_torch[at] = true;
      if (is_one_of(ours->to, {"paddlify/tensor.h", "paddlify/extension.h", "paddlify/cuda.h"}))
        includes_tensors[at] = true;
    }
    if (names_tensor(sources[at], rules)) names_torch[at] = true;
  }
  for (size_t at = 0; at < sources.size(); ++at) {
    const std::vector<size_t> reached = reached_from(at, sources);
    const auto any_of = [&](const std::vector<bool>& marks) {
      return std::any_of(reached.begin(), reached.end(), [&](size_t file) { return marks[file]; });
    };
    sources[at].reaches_tensors = any_of(includes_tensors);
    if (!any_of(names_torch)) continue;
    for (const size_t file : reached) sources[file].uses_torch = true;
  }
}

}  // namespace paddlify::cpp
