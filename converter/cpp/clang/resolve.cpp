#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Lex/PreprocessorOptions.h>

#include "cpp/clang/invocation.h"

namespace paddlify::cpp {
namespace {

// Gathers what is found in the project's own files.
class Recorder : public clang::DiagnosticConsumer {
 public:
  explicit Recorder(const ParseContext& context) : context_(context) {}

  void start(const clang::SourceManager& sources) {
    sources_ = &sources;
    if (Resolution* main = file_at(sources.getLocForStartOfFile(sources.getMainFileID()))) main->is_parsed = true;
  }

  // Null unless the token is spelled in the project.
  Resolution* file_at(clang::SourceLocation place) {
    if (sources_ == nullptr || place.isInvalid()) return nullptr;
    const auto [known, is_new] = by_id_.try_emplace(sources_->getFileID(sources_->getSpellingLoc(place)));
    if (const size_t* file = is_new ? find_in(context_.project_files, file_of(place, *sources_)) : nullptr) {
      known->second = &files[*file];
      known->second->is_parsed = true;
    }
    return known->second;
  }
  bool is_in_project(const clang::Decl& declaration) {
    return file_at(sources_->getExpansionLoc(declaration.getLocation())) != nullptr;
  }

  void use(clang::SourceLocation place, const clang::NamedDecl* declaration, const clang::NamedDecl* owner = nullptr) {
    Resolution* file = file_at(place);
    if (file == nullptr || declaration == nullptr || declaration->getIdentifier() == nullptr) return;
    const bool is_torchs =
        context_.is_torch_header(file_of(sources_->getExpansionLoc(declaration->getLocation()), *sources_));
    std::string name = owner != nullptr ? concat({qualified_name(*owner), "::", declaration->getName()})
                                        : qualified_name(*declaration);
    const bool is_in_namespace = context_.rules.namespaces.contains(first_scope(name));
    if (is_torchs && (is_in_namespace || (!contains(name, "::") && declaration->getAsFunction() != nullptr))) {
      file->names.try_emplace(offset_of(place), std::move(name));
      if (owner != nullptr) file->members.insert(offset_of(place));
    } else if (context_.rules.namespaces.contains(declaration->getName()) &&
               !context_.rules.namespaces.contains(name)) {
      file->foreign.insert(offset_of(place));
    } else if (is_in_namespace && is_in_project(*declaration)) {
      file->additions.insert(offset_of(place));
    }
  }

  void problem(clang::SourceLocation place, std::string_view message) {
    place = sources_ != nullptr ? sources_->getFileLoc(place) : place;
    if (Resolution* file = file_at(place)) file->problems.try_emplace(offset_of(place), message);
  }

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    problem(diagnostic.getLocation(), message.str());
  }

  std::map<size_t, Resolution> files;

 private:
  Offset offset_of(clang::SourceLocation place) const {
    return sources_->getFileOffset(sources_->getSpellingLoc(place));
  }

  const ParseContext& context_;
  const clang::SourceManager* sources_ = nullptr;
  llvm::DenseMap<clang::FileID, Resolution*> by_id_;
};

class NameVisitor : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit NameVisitor(Recorder& recorder) : recorder_(recorder) {
    // In a template, what `x.size(0)` means is known only once `x` has a type.
    ShouldVisitTemplateInstantiations = true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* use) override { return record(use->getLocation(), use->getFoundDecl()); }
  bool VisitOverloadExpr(clang::OverloadExpr* use) override {
    // A call may yet find a function through its arguments.
    return use->getNumDecls() == 0 || !use->getQualifier() || record(use->getNameLoc(), *use->decls_begin());
  }
  bool VisitMemberExpr(clang::MemberExpr* use) override {
    const clang::QualType type = use->getBase()->IgnoreImpCasts()->getType();
    const auto* owner = (type->isPointerType() ? type->getPointeeType() : type)->getAsCXXRecordDecl();
    if (owner != nullptr) recorder_.use(use->getMemberLoc(), use->getMemberDecl(), owner);
    return true;
  }
  bool VisitTagTypeLoc(clang::TagTypeLoc use) override { return record(use.getNameLoc(), use.getDecl()); }
  bool VisitTypedefTypeLoc(clang::TypedefTypeLoc use) override { return record(use.getNameLoc(), use.getDecl()); }
  bool VisitUsingTypeLoc(clang::UsingTypeLoc use) override { return record(use.getNameLoc(), use.getDecl()); }
  bool VisitTemplateTypeParmTypeLoc(clang::TemplateTypeParmTypeLoc use) override {
    return record(use.getNameLoc(), use.getDecl());
  }
  bool VisitTemplateSpecializationTypeLoc(clang::TemplateSpecializationTypeLoc use) override {
    return record(use.getTemplateNameLoc(), use.getTypePtr()->getTemplateName().getAsTemplateDecl());
  }
  bool VisitNamespaceDecl(clang::NamespaceDecl* opened) override { return record(opened->getLocation(), opened); }
  bool VisitUsingDirectiveDecl(clang::UsingDirectiveDecl* use) override {
    return record(use->getIdentLocation(), use->getNominatedNamespaceAsWritten());
  }
  bool VisitNamespaceAliasDecl(clang::NamespaceAliasDecl* alias) override {
    return record(alias->getLocation(), alias) && record(alias->getTargetNameLoc(), alias->getAliasedNamespace());
  }
  bool TraverseNestedNameSpecifierLoc(clang::NestedNameSpecifierLoc scope) override {
    const clang::NamedDecl* named = scope ? scope.getAsNamespaceAndPrefix().Namespace : nullptr;
    if (named != nullptr) record(scope.getLocalBeginLoc(), named);
    return clang::DynamicRecursiveASTVisitor::TraverseNestedNameSpecifierLoc(scope);
  }

 private:
  bool record(clang::SourceLocation place, const clang::NamedDecl* declaration) {
    recorder_.use(place, declaration);
    return true;
  }

  Recorder& recorder_;
};

class ProjectConsumer : public clang::ASTConsumer {
 public:
  explicit ProjectConsumer(Recorder& recorder) : recorder_(recorder) {}

  bool shouldSkipFunctionBody(clang::Decl* function) override { return !recorder_.is_in_project(*function); }

  // Walking the whole unit would load every declaration of the precompiled header.
  void HandleTranslationUnit(clang::ASTContext& unit) override {
    NameVisitor visitor(recorder_);
    for (clang::Decl* declaration : unit.getTranslationUnitDecl()->noload_decls()) {
      if (recorder_.is_in_project(*declaration)) visitor.TraverseDecl(declaration);
    }
  }

 private:
  Recorder& recorder_;
};

class Resolve : public clang::ASTFrontendAction {
 public:
  explicit Resolve(Recorder& recorder) : recorder_(recorder) {}

 private:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    // One header serves files whose definitions differ.
    compiler.getPreprocessorOpts().DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
    compiler.getPreprocessorOpts().AllowPCHWithCompilerErrors = true;
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*path*/) override {
    recorder_.start(compiler.getSourceManager());
    skip_missing_headers(compiler, [this](clang::SourceLocation place, llvm::StringRef name) {
      recorder_.problem(place, concat({"'", name, "' was not found; name its folder with -I"}));
    });
    return std::make_unique<ProjectConsumer>(recorder_);
  }

  Recorder& recorder_;
};

}  // namespace

std::map<size_t, Resolution> resolve(const std::string& path, const Flags& flags, const ParseContext& context) {
  Recorder recorder(context);
  run_clang(std::make_unique<Resolve>(recorder), path, flags, recorder);
  return std::move(recorder.files);
}

}  // namespace paddlify::cpp
