// Where the vendors' software is on this machine, as found without starting a driver.
#pragma once

#include <kerna/kerna.h>

#include <string>

namespace kerna::compile {

// Its path. Fails as unavailable, with what to install, if there is none.
std::string find_component(kerna_component component);

}  // namespace kerna::compile
