// The Python files and notebooks of the project and of its --with packages: parsed once, then translated together.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "formats/notebook.h"
#include "formats/setup_script.h"
#include "project/conversion.h"
#include "project/edited_file.h"

namespace paddlify {

struct PythonFile : EditedFile {
  // At most one of these is set.
  std::unique_ptr<Module> module;
  std::unique_ptr<Notebook> notebook;
  Preparation preparation = Preparation::None;  // Of a setup.py.

  std::vector<const Module*> modules() const;
  // The dotted name of its folder, for a file of a --with package.
  std::string package_name() const;
};

class PythonFiles {
 public:
  PythonFiles(const Request& request, const RuleSet& rules, Progress& progress);

  void add(std::vector<EditedFile> files);
  const std::deque<PythonFile>& all() const { return files_; }
  std::vector<const Module*> modules() const;
  ProjectIndex index() const;
  // Every part of every imported name that may lie in the project.
  StringSet imported_names() const;

  void translate(const ProjectIndex& index, const FormatContext& context, bool builds_extension);

 private:
  void for_each_file(size_t first, std::string_view stage, const std::function<void(PythonFile&)>& work);
  void parse(PythonFile& file) const;
  void convert_setup_script(PythonFile& file, const FormatContext& context, bool builds_extension,
                            Translation& out) const;

  const Request& request_;
  const RuleSet& rules_;
  Progress& progress_;
  std::string location_;
  std::deque<PythonFile> files_;  // Modules point into their sources, which therefore must not move.
};

}  // namespace paddlify
