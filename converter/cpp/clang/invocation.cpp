#include "cpp/clang/invocation.h"

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Tooling/JSONCompilationDatabase.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <filesystem>

#include "system/paths.h"

namespace paddlify::cpp {
namespace {

class MissingHeaders : public clang::PPCallbacks {
 public:
  explicit MissingHeaders(std::function<void(clang::SourceLocation, llvm::StringRef)> missing)
      : missing_(std::move(missing)) {}

  bool FileNotFound(llvm::StringRef /*name*/) override { return true; }

  void InclusionDirective(clang::SourceLocation hash, const clang::Token& /*keyword*/, llvm::StringRef name,
                          bool /*angled*/, clang::CharSourceRange /*range*/, clang::OptionalFileEntryRef file,
                          llvm::StringRef /*folder*/, llvm::StringRef /*relative*/, const clang::Module* /*module*/,
                          bool /*imported*/, clang::SrcMgr::CharacteristicKind /*kind*/) override {
    if (!file) missing_(hash, name);
  }

 private:
  std::function<void(clang::SourceLocation, llvm::StringRef)> missing_;
};

// Only what decides which declarations are seen. The rest may be nvcc's, or name outputs and plug-ins.
Flags preprocessor_flags(const clang::tooling::CompileCommand& command) {
  Flags kept;
  const auto& words = command.CommandLine;
  for (size_t at = 1; at < words.size(); ++at) {
    for (const std::string_view flag : {"-D", "-U", "-I", "-isystem", "-iquote"}) {
      if (!words[at].starts_with(flag)) continue;
      std::string value = words[at].substr(flag.size() + (words[at].starts_with("-isystem=") ? 1 : 0));
      if (value.empty() && at + 1 < words.size()) value = words[++at];
      if (!is_one_of(flag, {"-D", "-U"})) value = std::filesystem::path(command.Directory) / value;
      kept.insert(kept.end(), {std::string(flag), value});
      break;
    }
  }
  return kept;
}

}  // namespace

void skip_missing_headers(clang::CompilerInstance& compiler,
                          std::function<void(clang::SourceLocation, llvm::StringRef)> missing) {
  compiler.getPreprocessor().addPPCallbacks(std::make_unique<MissingHeaders>(std::move(missing)));
}

void run_clang(std::unique_ptr<clang::FrontendAction> action, const std::string& path, const Flags& flags,
               clang::DiagnosticConsumer& diagnostics) {
  Flags words{"/usr/bin/clang++", "-fsyntax-only",       "-std=gnu++20",          "-w",
              "-ferror-limit=0",  "-fno-spell-checking", "-fno-caret-diagnostics"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.push_back(path);
  const auto files =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), llvm::vfs::getRealFileSystem());
  clang::tooling::ToolInvocation invocation(std::move(words), std::move(action), files.get());
  invocation.setDiagnosticConsumer(&diagnostics);
  invocation.run();
}

llvm::StringRef file_of(clang::SourceLocation place, const clang::SourceManager& sources) {
  const auto file = sources.getFileEntryRefForID(sources.getFileID(sources.getSpellingLoc(place)));
  return file ? sources.getFileManager().getCanonicalName(*file) : "";
}

StringSet macros_from(const clang::CompilerInstance& compiler, const std::function<bool(std::string_view)>& is_wanted) {
  StringSet names;
  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  for (const auto& entry : preprocessor.macros()) {
    const clang::MacroInfo* macro = preprocessor.getMacroInfo(entry.first);
    if (macro != nullptr && is_wanted(file_of(macro->getDefinitionLoc(), compiler.getSourceManager()))) {
      names.insert(entry.first->getName().str());
    }
  }
  return names;
}

std::string qualified_name(const clang::NamedDecl& declaration) {
  std::string name = declaration.getNameAsString();
  for (const clang::DeclContext* scope = declaration.getDeclContext(); scope != nullptr; scope = scope->getParent()) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(scope);
    if (named == nullptr || named->getIdentifier() == nullptr || scope->isTransparentContext() ||
        scope->isInlineNamespace())
      continue;
    name = concat({named->getName(), "::", name});
  }
  return name;
}

StringMap<Flags> read_compile_commands(const std::string& path) {
  std::string error;
  const auto database = clang::tooling::JSONCompilationDatabase::loadFromFile(
      path, error, clang::tooling::JSONCommandLineSyntax::AutoDetect);
  if (!database) throw UserError(concat({path, " is not a compilation database: ", error}));
  StringMap<Flags> flags;
  for (const auto& command : database->getAllCompileCommands()) {
    flags.try_emplace(real_path(std::filesystem::path(command.Directory) / command.Filename),
                      preprocessor_flags(command));
  }
  return flags;
}

}  // namespace paddlify::cpp
