// An Argo template, with its variables filled in, as the model's Template.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engines/argo/catalog.h"
#include "core/engines/argo/variables.h"
#include "core/model/run/run.h"

namespace gangway::argo {

Node::Kind kind_of(JsonView body);

class TemplateReader {
 public:
  explicit TemplateReader(const Catalog& catalog) : catalog_(catalog) {}

  // `caller` passes its node placement down. `final` says that the variables will get no further values.
  std::shared_ptr<const Template> read(const TemplateSource& source, const TemplateSource& caller,
                                       const Variables& variables, bool final);
  // How much text it has filled variables into.
  [[nodiscard]] std::size_t bytes_filled() const { return bytes_filled_; }

 private:
  [[nodiscard]] std::vector<std::string> variable_texts(const TemplateSource& source,
                                                        const TemplateSource& caller) const;
  [[nodiscard]] Settings settings(const TemplateSource& source, const Variables& variables, bool final) const;

  const Catalog& catalog_;
  // By the Source::id of a template and its caller: the parts that we read and that have variables in them.
  std::map<std::string, std::vector<std::string>> variable_texts_;
  // The items of a wide loop mostly come out the same.
  std::map<std::string, std::shared_ptr<const Template>> made_;
  std::size_t bytes_filled_ = 0;
};

}  // namespace gangway::argo
