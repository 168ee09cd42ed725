#include "ree/matching/model.h"

#include <format>

#include "ree/common/error.h"

namespace ree::match {

void check_widths(const Model& model, std::size_t left, std::size_t right) {
  const Model::Widths widths = model.widths();
  if (widths.left == 0 || (widths.left == left && widths.right == right)) return;
  throw Error(Error::Kind::kInvalidArgument, "wrong number of columns for the model",
              std::format("It takes {} and {}, and was given {} and {}.", widths.left, widths.right,
                          left, right),
              "Write several columns as ROW(...), in the order that ree_models lists them.");
}

}  // namespace ree::match
