#include "ptx/translate.hpp"

#include "ptx/emit/emit.hpp"
#include "ptx/lower/lowering.hpp"
#include "ptx/passes/parts.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

Translation translate(const ModuleIndex& module, std::string_view kernel,
                      const Settings& settings) {
  Flow flow = lower(module, kernel, settings);
  drop_needless_meetings(flow);
  drop_needless_steps(flow);
  if (settings.checks != Checks::none) add_checks(flow, settings);
  if (settings.form == Form::block) split_long_blocks(flow);
  order_blocks(flow, settings.form);
  std::vector<Region> regions = find_regions(flow);
  if (!settings.finds_races) choose_vectors(flow, regions);
  Proof proof = settings.checks == Checks::none ? Proof{} : plan_proof(flow, regions);
  const SavedState state = plan_state(flow, regions);
  return emit(std::move(flow), regions, state, std::move(proof), settings);
}

}  // namespace kerna::ptx
