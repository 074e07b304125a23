#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "cpp/clang/invocation.h"
#include "system/paths.h"

namespace paddlify::cpp {
namespace {

class Precompile : public clang::GeneratePCHAction {
 public:
  Precompile(const std::string& output, const ParseContext& context, PrecompiledHeader& result)
      : output_(output), context_(context), result_(result) {}

 private:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().OutputFile = output_;
    // Two thirds of the time would go to bodies, and only declarations are looked up.
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    compiler.getPreprocessorOpts().AllowPCHWithCompilerErrors = true;
    return true;
  }

  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    skip_missing_headers(compiler, [this](clang::SourceLocation /*place*/, llvm::StringRef name) {
      result_.missing_headers.emplace_back(name);
    });
    return GeneratePCHAction::BeginSourceFileAction(compiler);
  }

  void EndSourceFileAction() override {
    result_.torch_macros =
        macros_from(getCompilerInstance(), [&](std::string_view path) { return context_.is_torch_header(path); });
  }

  const std::string& output_;
  const ParseContext& context_;
  PrecompiledHeader& result_;
};

}  // namespace

bool ParseContext::is_torch_header(std::string_view path) const {
  return std::any_of(torch_folders.begin(), torch_folders.end(), [&](const std::string& folder) {
    return path.size() > folder.size() && is_within(path, folder, '/') &&
           rules.header(path.substr(folder.size() + 1)) != nullptr;
  });
}

PrecompiledHeader precompile(const std::string& header, const std::string& output, const Flags& flags,
                             const ParseContext& context) {
  PrecompiledHeader result;
  clang::IgnoringDiagConsumer diagnostics;
  run_clang(std::make_unique<Precompile>(output, context, result), header, flags, diagnostics);
  result.is_written = is_file(output);
  return result;
}

}  // namespace paddlify::cpp
