// What the injector does at the chosen allocation.
#pragma once

namespace ree::test {

enum class Fault { kNone, kCancel, kFailOne, kFailAll, kTerminate };

}  // namespace ree::test
