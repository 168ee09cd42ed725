// Exception-safe use of PostgreSQL's Server Programming Interface (SPI).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "postgres/types/sql_value.h"

namespace ree::pg {

// Query parameters, as the parallel arrays that SPI_execute_with_args expects.
struct SpiArguments {
  explicit SpiArguments(const std::vector<SqlValue>& values);

  std::vector<Oid> types;
  std::vector<Datum> datums;
  std::string nulls;
};

// Runs `body` between SPI_connect and SPI_finish, which frees what `body` allocated with palloc.
void with_spi(const std::function<void()>& body);

// Runs `body` and then `cleanup`, which may call PostgreSQL. After a ServerError it skips
// `cleanup`: the server must not be called before the transaction aborts, which releases the
// resources.
void run_with_cleanup(const std::function<void()>& body, const std::function<void()>& cleanup);

}  // namespace ree::pg
