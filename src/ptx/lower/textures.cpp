#include "ptx/lower/textures.hpp"

namespace kerna::ptx {

// tex d, [texture, {x, y, z}], level. Kerna's textures have one level, to which any other clamps.
void sample(Lowering& lowering, const Row&) {
  lowering.require_block_form("sample a texture from PTX");
  lowering.expect_operands(lowering.has(".level") ? 3 : 2);
  const Operand& place = lowering.operand(1);
  if (place.kind != Operand::Kind::address || place.parts.size() != 2) {
    lowering.refuse("only texture objects are supported");
  }
  const uint32_t ndim = lowering.has(".3d") ? 3 : lowering.has(".2d") ? 2 : 1;
  const Type type = lowering.type(1);
  const auto given = lowering.parts(place.parts[1], ndim == 3 ? 4 : ndim);
  std::vector<std::string> coordinates(3, "0");
  for (uint32_t axis = 0; axis < ndim; ++axis) coordinates[axis] = lowering.read(given[axis], type);
  lowering.flow().samples = true;
  lowering.emit("{{ const ulong handle = {};", lowering.read(place.parts[0], u64));
  lowering.stop_if("handle == 0", "CAUSE_TEXTURE");
  lowering.stop_if(ndim == 1 && type != f32 ? "!IS_FETCHED(handle)" : "IS_FETCHED(handle)",
                   "CAUSE_FETCH");
  lowering.emit("const uint4 texel = {}(memory, handle, {});",
                type == f32 ? "sample" : "fetch_within", join(coordinates));
  const auto results = lowering.parts(lowering.operand(0), 4);
  for (uint32_t i = 0; i < 4; ++i) lowering.write(results[i], u32, text("texel.s{}", i));
  lowering.emit("}}");
}

// suld d, [surface, {x, y, z}] and sust [surface, {x, y, z}], a
void use_surface(Lowering& lowering, const Row&) {
  lowering.require_block_form("use a surface from PTX");
  lowering.expect_operands(2);
  const bool stores = lowering.instruction().opcode == "sust";
  const Operand& place = lowering.operand(stores ? 0 : 1);
  if (place.kind != Operand::Kind::address || place.parts.size() != 2) {
    lowering.refuse("only surface objects are supported");
  }
  const uint32_t ndim = lowering.has(".3d") ? 3 : lowering.has(".2d") ? 2 : 1;
  const auto given = lowering.parts(place.parts[1], ndim == 3 ? 4 : ndim);
  std::vector<std::string> coordinates(3, "0");
  for (uint32_t axis = 0; axis < ndim; ++axis) coordinates[axis] = lowering.read(given[axis], u32);
  const Type type = lowering.type();
  const auto values = lowering.parts(lowering.operand(stores ? 1 : 0), vector_size(lowering));
  lowering.flow().samples = true;
  lowering.emit("{{ const ulong handle = {};", lowering.read(place.parts[0], u64));
  lowering.stop_if("handle == 0", "CAUSE_TEXTURE");
  lowering.emit("const long offset = surface_offset(memory, handle, {}, {}, OUTSIDE_{});",
                join(coordinates), values.size() * type.bytes(),
                lowering.has(".clamp")  ? "CLAMP"
                : lowering.has(".zero") ? "ZERO"
                                        : "TRAP");
  lowering.stop_if("offset == SURFACE_STOPS", "CAUSE_SURFACE");
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string element =
        text("memory, handle, offset, {}, {}", i * type.bytes(), type.bytes());
    if (stores) {
      lowering.emit("write_surface({}, {});", element, lowering.read_bits(values[i], type));
    } else {
      lowering.write_bits(values[i], type, text("read_surface({})", element));
    }
  }
  lowering.emit("}}");
}

}  // namespace kerna::ptx
