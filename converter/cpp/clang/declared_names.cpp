#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DeclTemplate.h>

#include "cpp/clang/invocation.h"

namespace paddlify::cpp {
namespace {

using Scopes = std::map<std::string, std::set<std::string>>;

class Lister : public clang::ASTConsumer {
 public:
  Lister(const clang::CompilerInstance& compiler, const std::string& folder, Scopes& scopes)
      : compiler_(compiler), folder_(folder), scopes_(scopes) {}

  void HandleTranslationUnit(clang::ASTContext& unit) override {
    add_members(*unit.getTranslationUnitDecl(), "");
    for (const std::string& macro :
         macros_from(compiler_, [&](std::string_view path) { return is_within(path, folder_, '/'); })) {
      if (!macro.starts_with("PADDLIFY_")) scopes_[""].insert(macro);
    }
  }

 private:
  // False if the class has a base whose members are not ours to list.
  bool add_bases(const clang::CXXRecordDecl& type, const std::string& scope) {
    return std::all_of(type.bases_begin(), type.bases_end(), [&](const clang::CXXBaseSpecifier& base) {
      const clang::CXXRecordDecl* parent = base.getType()->getAsCXXRecordDecl();
      if (parent == nullptr || !is_ours(*parent)) return false;
      add_members(*parent, scope);
      return add_bases(*parent, scope);
    });
  }

  void add_members(const clang::DeclContext& context, const std::string& scope) {
    for (const clang::Decl* member : context.decls()) {
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(member);
      if (named == nullptr || named->getIdentifier() == nullptr || named->isImplicit() || !is_ours(*named)) continue;
      if (named->getAccess() == clang::AS_private || named->isOutOfLine() ||
          is_one_of(named->getName(), {"bridge", "pybind11"}))
        continue;
      if (scope.empty() && named->getName() == "std") continue;
      scopes_[scope].insert(named->getName().str());
      add_contents(*named, scope);
    }
  }

  void add_contents(const clang::NamedDecl& named, const std::string& scope) {
    const std::string inner = concat({scope, scope.empty() ? "" : "::", named.getName()});
    const auto* pattern = llvm::dyn_cast<clang::ClassTemplateDecl>(&named);
    const auto* type = pattern != nullptr ? pattern->getTemplatedDecl() : llvm::dyn_cast<clang::CXXRecordDecl>(&named);
    if (const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(&named)) {
      scopes_.try_emplace(inner);
      add_members(*space, inner);
    } else if (const auto* choices = llvm::dyn_cast<clang::EnumDecl>(&named)) {
      add_members(*choices, choices->isScoped() ? inner : scope);
    } else if (type != nullptr && type->isThisDeclarationADefinition()) {
      add_members(*type, inner);
      if (!add_bases(*type, inner)) scopes_.erase(inner);
    }
  }

  bool is_ours(const clang::Decl& declaration) const {
    const clang::SourceManager& sources = compiler_.getSourceManager();
    return is_within(file_of(sources.getExpansionLoc(declaration.getLocation()), sources), folder_, '/');
  }

  const clang::CompilerInstance& compiler_;
  const std::string& folder_;
  Scopes& scopes_;
};

class List : public clang::ASTFrontendAction {
 public:
  List(const std::string& folder, Scopes& scopes) : folder_(folder), scopes_(scopes) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*path*/) override {
    return std::make_unique<Lister>(compiler, folder_, scopes_);
  }

  const std::string& folder_;
  Scopes& scopes_;
};

struct FirstError : clang::DiagnosticConsumer {
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error || !text.empty()) return;
    if (diagnostic.hasSourceManager())
      text = diagnostic.getLocation().printToString(diagnostic.getSourceManager()) + ": ";
    diagnostic.FormatDiagnostic(text);
  }

  llvm::SmallString<256> text;
};

}  // namespace

Scopes declared_names(const std::string& path, const Flags& flags, const std::string& folder) {
  Scopes scopes;
  FirstError error;
  run_clang(std::make_unique<List>(folder, scopes), path, flags, error);
  if (!error.text.empty()) throw UserError(std::string(error.text));
  return scopes;
}

}  // namespace paddlify::cpp
