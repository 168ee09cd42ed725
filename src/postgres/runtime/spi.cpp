#include "postgres/runtime/spi.h"

#include "postgres/runtime/guard.h"

extern "C" {
#include <executor/spi.h>
}

namespace ree::pg {

SpiArguments::SpiArguments(const std::vector<SqlValue>& values) {
  for (const SqlValue& value : values) {
    types.push_back(value.type);
    datums.push_back(value.datum);
    nulls += value.is_null ? 'n' : ' ';
  }
}

void run_with_cleanup(const std::function<void()>& body, const std::function<void()>& cleanup) {
  try {
    body();
  } catch (const ServerError&) {
    throw;
  } catch (...) {
    guarded(std::cref(cleanup));
    throw;
  }
  guarded(std::cref(cleanup));
}

void with_spi(const std::function<void()>& body) {
  guarded(SPI_connect);
  run_with_cleanup(body, SPI_finish);
}

}  // namespace ree::pg
