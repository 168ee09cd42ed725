#include "postgres/cluster/expiring_slot.h"

#include <gtest/gtest.h>

#include <future>

namespace ree::pg {
namespace {

TEST(ExpiringSlotTest, ReturnsValueOnceBeforeTimeout) {
  ExpiringSlot<int> slot;
  slot.store(std::make_unique<int>(7), std::chrono::hours(1));
  const std::unique_ptr<int> value = slot.take();
  ASSERT_NE(value, nullptr);
  EXPECT_EQ(*value, 7);
  EXPECT_EQ(slot.take(), nullptr);
}

TEST(ExpiringSlotTest, DestroysValueAfterTimeoutWithoutFurtherCall) {
  // Destroying a promise makes its future ready.
  auto promise = std::make_unique<std::promise<void>>();
  const std::future<void> destroyed = promise->get_future();
  ExpiringSlot<std::promise<void>> slot;
  slot.store(std::move(promise), std::chrono::milliseconds(10));
  EXPECT_EQ(destroyed.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  EXPECT_EQ(slot.take(), nullptr);
}

}  // namespace
}  // namespace ree::pg
