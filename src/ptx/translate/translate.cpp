#include "ptx/translate/translate.hpp"

#include "ptx/translate/passes.hpp"

namespace kerna::ptx {

Translation translate(const ModuleIndex& module, std::string_view kernel,
                      const Settings& settings) {
  Flow flow = lower(module, kernel, settings);
  if (settings.checks_accesses) add_checks(flow);
  order_blocks(flow, settings.form);
  const std::vector<Region> regions = find_regions(flow);
  const SavedState state = plan_state(flow, regions);
  return emit(std::move(flow), regions, state, settings);
}

}  // namespace kerna::ptx
