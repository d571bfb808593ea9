#include "ptx/lower/textures.hpp"

namespace kerna::ptx {
namespace {

// The coordinates in [handle, {layer, x, y, z}], as code. Those that it lacks are 0.
struct Coordinates {
  std::string layer = "0";
  std::vector<std::string> along{"0", "0", "0"};
  bool is_layered;
  bool is_direction;
};

Coordinates coordinates_of(Lowering& lowering, const Operand& place, Type type) {
  Coordinates at{
      .is_layered = lowering.has(".a1d") || lowering.has(".a2d") || lowering.has(".acube"),
      .is_direction = lowering.has(".cube") || lowering.has(".acube")};
  const size_t ndim = at.is_direction || lowering.has(".3d")        ? 3
                      : lowering.has(".2d") || lowering.has(".a2d") ? 2
                                                                    : 1;
  const size_t count = ndim + at.is_layered;
  const auto given = lowering.parts(place.parts[1], count == 3 ? 4 : count);
  if (at.is_layered) at.layer = lowering.read(given[0], u32);
  for (size_t axis = 0; axis < ndim; ++axis) {
    at.along[axis] = lowering.read(given[axis + at.is_layered], type);
  }
  return at;
}

// Opens a scope in which `texture` is the one that the place's first part names.
void open_texture(Lowering& lowering, const Operand& place, size_t parts, bool is_surface) {
  lowering.require_block_form(is_surface ? "use a surface from PTX" : "sample a texture from PTX");
  if (place.kind != Operand::Kind::address || place.parts.size() != parts) {
    lowering.refuse(text("only {} objects are supported", is_surface ? "surface" : "texture"));
  }
  lowering.flow().samples = true;
  lowering.emit("{{ const Texture texture = find_texture(memory, launch.header.textures, {}, {});",
                lowering.read(place.parts[0], u64), is_surface);
  lowering.stop_if("!texture", "CAUSE_TEXTURE");
}

std::string kind_of(const Lowering& lowering, const Coordinates& at) {
  if (lowering.has(".1d") && lowering.type(1) != f32) return "KIND_FETCHED";
  return text("({} | {})", at.is_layered ? "KIND_LAYERED" : "KIND_PLAIN",
              at.is_direction ? "KIND_CUBEMAP" : "KIND_PLAIN");
}

std::string texel_code(const Lowering& lowering, const Coordinates& at) {
  if (lowering.type(1) != f32) {
    return text("fetch_within(memory, texture, {}, {}, {})", at.along[0], at.along[1],
                at.is_layered ? at.layer : at.along[2]);
  }
  const std::string point = text("{}(texture, {}, {})", at.is_direction ? "on_cube" : "in_layer",
                                 at.layer, join(at.along));
  if (lowering.instruction().opcode == "tex") return text("sample(memory, texture, {})", point);
  return text("gather(memory, texture, {}, {})", point,
              lowering.has(".g") + 2 * lowering.has(".b") + 3 * lowering.has(".a"));
}

}  // namespace

// tex d, [texture, coordinates], and then a level or two gradients; likewise tld4. Kerna's textures
// have one level, to which any other clamps.
void sample(Lowering& lowering, const Row&) {
  lowering.expect_operands(lowering.has(".level") ? 3 : lowering.has(".grad") ? 4 : 2);
  const Operand& place = lowering.operand(1);
  open_texture(lowering, place, 2, false);
  const Coordinates at = coordinates_of(lowering, place, lowering.type(1));
  if (at.is_direction && lowering.type(1) != f32) lowering.refuse("a direction is of floats");
  lowering.stop_if("texture->kind != " + kind_of(lowering, at), "CAUSE_FETCH");
  lowering.emit("const uint4 texel = {};", texel_code(lowering, at));
  const auto results = lowering.parts(lowering.operand(0), 4);
  for (uint32_t i = 0; i < 4; ++i) lowering.write(results[i], u32, text("texel.s{}", i));
  lowering.emit("}}");
}

// txq d, [texture] and suq d, [surface]
void query_texture(Lowering& lowering, const Row& row) {
  lowering.expect_operands(2);
  open_texture(lowering, lowering.operand(1), 1, lowering.instruction().opcode == "suq");
  lowering.write(lowering.operand(0), u32, std::string(row.code));
  lowering.emit("}}");
}

// suld d, [surface, coordinates] and sust [surface, coordinates], a
void use_surface(Lowering& lowering, const Row&) {
  lowering.expect_operands(2);
  const bool stores = lowering.instruction().opcode == "sust";
  const Operand& place = lowering.operand(stores ? 0 : 1);
  open_texture(lowering, place, 2, true);
  Coordinates at = coordinates_of(lowering, place, u32);
  if (at.is_layered) at.along[2] = text("min((uint){}, (uint)INT_MAX)", at.layer);
  const Type type = lowering.type();
  const auto values = lowering.parts(lowering.operand(stores ? 1 : 0), vector_size(lowering));
  lowering.emit("const long offset = surface_offset(memory, texture, {}, {}, OUTSIDE_{});",
                join(at.along), values.size() * type.bytes(),
                lowering.has(".clamp")  ? "CLAMP"
                : lowering.has(".zero") ? "ZERO"
                                        : "TRAP");
  lowering.stop_if("offset == SURFACE_STOPS", "CAUSE_SURFACE");
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string element =
        text("memory, texture, offset, {}, {}", i * type.bytes(), type.bytes());
    if (stores) {
      lowering.emit("write_surface({}, {});", element, lowering.read_bits(values[i], type));
    } else {
      lowering.write_bits(values[i], type, text("read_surface({})", element));
    }
  }
  lowering.emit("}}");
}

}  // namespace kerna::ptx
