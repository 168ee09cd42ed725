#include "postgres/catalog/extension_schema.h"

#include "postgres/catalog/catalog_query.h"

namespace ree::pg {

std::string qualify_extension_object(const std::string& name) {
  constexpr const char* kSelectSchema =
      "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'ree'";
  return get_text(run_catalog_query(kSelectSchema, {}).at(0).at(0).datum) + "." + name;
}

}  // namespace ree::pg
