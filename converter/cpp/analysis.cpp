#include "cpp/analysis.h"

#include <algorithm>
#include <array>

#include "cpp/include_graph.h"
#include "system/files.h"
#include "system/threads.h"

namespace paddlify::cpp {
namespace {

// Enough of CUDA to tell its kernels and launches from errors.
constexpr std::string_view kCudaStandIn = R"cuda(
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __launch_bounds__(...)
struct dim3 { unsigned x, y, z; __host__ __device__ dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1); };
extern const __device__ dim3 threadIdx, blockIdx, blockDim, gridDim;
typedef struct CUstream_st* cudaStream_t;
int cudaConfigureCall(dim3, dim3, unsigned long = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, cudaStream_t = 0);
)cuda";

// nvcc has these on the host too, and Clang does not.
constexpr std::string_view kHostFunctions = R"cuda(
template <typename A, typename B> auto min(A a, B b) -> decltype(double(a), double(b), a + b);
template <typename A, typename B> auto max(A a, B b) -> decltype(double(a), double(b), a + b);
)cuda";

std::string resource_folder() {
  std::string installed = concat({parent_of(real_path("/proc/self/exe"), '/'), "/clang"});
#ifdef PADDLIFY_CLANG_RESOURCES
  if (!is_folder(installed)) return PADDLIFY_CLANG_RESOURCES;
#endif
  return installed;
}

bool is_translation_unit(const Source& source) {
  return is_one_of(last_part(source.path), {"cpp", "cc", "cxx", "c++", "C", "cu"});
}

class Analysis {
 public:
  Analysis(std::vector<Source>& sources, const Job& job, const CppRules& rules)
      : sources_(sources), job_(job), context_{rules, by_path_, job.torch_folders} {
    for (size_t at = 0; at < sources.size(); ++at) by_path_.emplace(real_path(sources[at].path), at);
    if (!job.compile_commands.empty()) own_flags_ = read_compile_commands(job.compile_commands);
  }

  StringSet run() {
    std::vector<size_t> units = files_to_parse(is_translation_unit);
    choose_languages(units);
    parallel_for(2, job_.jobs, [&](size_t is_cuda) { precompile_torch(is_cuda != 0); });
    parse(units);
    // Headers that no source took in, or only in a branch that was off.
    parse(files_to_parse(
        [](const Source& source) { return !source.resolution.is_parsed && !is_translation_unit(source); }));
    for (size_t at = 0; at < sources_.size(); ++at) explain_problems(at);
    headers_[0].torch_macros.merge(headers_[1].torch_macros);
    return std::move(headers_[0].torch_macros);
  }

 private:
  std::vector<size_t> files_to_parse(const std::function<bool(const Source&)>& is_wanted) const {
    std::vector<size_t> files;
    for (size_t at = 0; at < sources_.size(); ++at) {
      if (sources_[at].uses_torch && is_wanted(sources_[at]) &&
          (is_translation_unit(sources_[at]) || names_torch(sources_[at])))
        files.push_back(at);
    }
    return files;
  }

  bool names_torch(const Source& source) const {
    return source.reaches_tensors || std::any_of(source.tokens.begin(), source.tokens.end(), [&](const Token& token) {
             return context_.rules.namespaces.contains(token.text);
           });
  }

  // A header is CUDA if only CUDA files include it.
  void choose_languages(const std::vector<size_t>& units) {
    is_cuda_.resize(sources_.size());
    for (const bool is_cuda : {true, false}) {
      for (const size_t unit : units) {
        if (sources_[unit].is_cuda() != is_cuda) continue;
        for (const size_t file : reached_from(unit, sources_)) is_cuda_[file] = is_cuda;
      }
    }
    for (size_t at = 0; at < sources_.size(); ++at) is_cuda_[at] = is_cuda_[at] || sources_[at].is_cuda();
  }

  std::string precompiled_path(bool is_cuda) const {
    return job_.scratch_folder + (is_cuda ? "/cuda.pch" : "/cxx.pch");
  }

  Flags common_flags(bool is_cuda) const {
    Flags flags = language_flags(is_cuda, job_.cuda_home);
    flags.insert(flags.end(), {"-DTORCH_EXTENSION_NAME=extension", "-DTORCH_API_INCLUDE_EXTENSION_H"});
    flags.insert(flags.end(), job_.flags.begin(), job_.flags.end());
    for (const std::string& folder : job_.torch_folders) flags.insert(flags.end(), {"-isystem", folder});
    if (!job_.python_folder.empty()) flags.insert(flags.end(), {"-isystem", job_.python_folder});
    return flags;
  }

  void precompile_torch(bool is_cuda) {
    std::set<std::string> wanted;
    bool is_needed = false;
    for (const size_t file : files_to_parse([](const Source& /*source*/) { return true; })) {
      if (is_cuda_[file] != is_cuda) continue;
      is_needed = true;
      for (const size_t reached : reached_from(file, sources_)) {
        for (const Include& include : sources_[reached].includes) {
          if (!include.file && context_.rules.header(include.name) != nullptr && !contains(include.name, ">"))
            wanted.insert(include.name);
        }
      }
    }
    if (!is_needed) return;
    // A header that counts on its includer for torch is parsed alone, too.
    wanted.insert("ATen/ATen.h");
    std::string text(is_cuda && job_.cuda_home.empty() ? kCudaStandIn : "");
    for (const std::string& name : wanted)
      text += concat({"#if __has_include(<", name, ">)\n#include <", name, ">\n#endif\n"});
    if (is_cuda) text += kHostFunctions;
    const std::string header = precompiled_path(is_cuda) + ".h";
    write_entry(header, {.content = text});
    headers_.at(is_cuda ? 1 : 0) = precompile(header, precompiled_path(is_cuda), common_flags(is_cuda), context_);
  }

  Flags flags_for(size_t file) const {
    Flags flags = common_flags(is_cuda_[file]);
    if (headers_.at(is_cuda_[file] ? 1 : 0).is_written)
      flags.insert(flags.end(), {"-Xclang", "-include-pch", "-Xclang", precompiled_path(is_cuda_[file])});
    if (const Flags* own = find_in(own_flags_, real_path(sources_[file].path)))
      flags.insert(flags.end(), own->begin(), own->end());
    std::set<std::string> folders;
    for (const size_t reached : reached_from(file, sources_)) {
      for (const Include& include : sources_[reached].includes) {
        if (include.file && folders.insert(include.folder).second)
          flags.insert(flags.end(), {"-idirafter", include.folder});
      }
    }
    return flags;
  }

  void parse(const std::vector<size_t>& files) {
    std::vector<std::map<size_t, Resolution>> found(files.size());
    parallel_for(files.size(), job_.jobs,
                 [&](size_t at) { found[at] = resolve(sources_[files[at]].path, flags_for(files[at]), context_); });
    for (auto& each : found) {
      for (auto& [file, resolution] : each) sources_[file].resolution.merge(std::move(resolution));
    }
  }

  // Clang's own words would name a symptom.
  void explain_problems(size_t file) {
    auto& problems = sources_[file].resolution.problems;
    const auto& missing = headers_.at(is_cuda_[file] ? 1 : 0).missing_headers;
    if (problems.empty()) return;
    std::string& first = problems.begin()->second;
    const auto lacks = [&](std::string_view name) { return std::count(missing.begin(), missing.end(), name) > 0; };
    if (job_.cuda_home.empty() && (is_cuda_[file] || lacks("cuda_runtime_api.h"))) {
      first += " (no CUDA toolkit was found; set CUDA_HOME to one)";
    } else if (lacks("cstddef")) {
      first += " (the C++ standard library was not found; install g++)";
    } else if (lacks("Python.h")) {
      first += " (Python.h was not found; install Python's headers, such as python3-dev)";
    }
  }

  std::vector<Source>& sources_;
  const Job& job_;
  StringMap<size_t> by_path_;
  ParseContext context_;
  StringMap<Flags> own_flags_;
  std::vector<bool> is_cuda_;
  std::array<PrecompiledHeader, 2> headers_;  // For C++, and for CUDA.
};

}  // namespace

Flags language_flags(bool is_cuda, const std::string& cuda_home) {
  Flags flags{"-resource-dir", resource_folder(), is_cuda ? "-xcuda" : "-xc++"};
  if (is_cuda) {
    flags.insert(flags.end(),
                 {"--cuda-host-only", "-nocudalib", cuda_home.empty() ? "-nocudainc" : "--cuda-path=" + cuda_home});
    for (const char* off : {"HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS"}) {
      flags.push_back(concat({"-D__CUDA_NO_", off, "__"}));
    }
  }
  if (!cuda_home.empty())
    flags.insert(flags.end(), {"-isystem", cuda_home + "/include", "-isystem", cuda_home + "/include/cccl"});
  return flags;
}

StringSet resolve_project(std::vector<Source>& sources, const Job& job, const CppRules& rules) {
  return Analysis(sources, job, rules).run();
}

}  // namespace paddlify::cpp
