/**
 * @file fusion.hpp
 * @brief How an expression becomes one operation. Nothing here is public.
 */
#ifndef KERNA_CPP_FUSION_HPP
#define KERNA_CPP_FUSION_HPP

#include <kerna/cpp/operation.hpp>
#include <map>
#include <mutex>

/// @cond
namespace kerna::detail {

struct Node;
using NodePointer = std::shared_ptr<const Node>;

// An array, a number or an index; or C text in terms of other nodes, which it calls x, y, z and w.
struct Node {
  kerna_dtype dtype = KERNA_UNKNOWN;
  kerna_role role = KERNA_ROLE_IN;
  uint32_t axes = 0;
  uint32_t depth = 0;
  Handle<kerna_array, kerna_array_release> array;
  kerna_array original = nullptr;  // Tells that two nodes are one array. It may have been released.
  std::complex<double> number;     // Has room for any type.
  uint32_t number_bytes = 0;
  std::string text;
  std::vector<NodePointer> inputs;
};

// As an operation's code sees it.
inline std::string c_type(kerna_dtype dtype) {
  if (dtype == KERNA_FLOAT64) return "double";
  if (dtype == KERNA_FLOAT32 || dtype == KERNA_FLOAT16 || dtype == KERNA_BFLOAT16) return "float";
  const bool is_integer = dtype >= KERNA_INT8 && dtype <= KERNA_UINT64;
  return kerna_dtype_name(dtype) + std::string(is_integer ? "_t" : "");
}

inline NodePointer text_node(kerna_dtype dtype, std::string text, std::vector<NodePointer> inputs) {
  auto node = std::make_shared<Node>();
  for (const NodePointer& input : inputs) node->depth = std::max(node->depth, input->depth + 1);
  if (node->depth > 1000) {
    throw Error(KERNA_ERROR_UNSUPPORTED,
                "an expression is nested over 1000 deep; evaluate() a part of it first.");
  }
  node->dtype = dtype;
  node->text = std::move(text);
  node->inputs = std::move(inputs);
  return node;
}

// Writes a statement for each node, and runs them all as one operation. Numbers are arguments, so
// that a loop which changes them compiles nothing more.
class Fusion {
 public:
  // Gives the name of the node's variable.
  std::string add(const Node& node) {
    for (size_t at = 0; at < nodes_.size(); ++at) {
      const bool is_same_array = node.original && node.original == nodes_[at]->original;
      if (is_same_array || &node == nodes_[at]) return name_of(at);
    }
    std::string inputs;
    for (size_t at = 0; at < node.inputs.size(); ++at) {
      const Node& input = *node.inputs[at];
      inputs += "const " + c_type(input.dtype) + ' ' + "xyzw"[at] + " = " + add(input) + "; ";
    }
    std::string name = name_of(nodes_.size());
    nodes_.push_back(&node);
    if (!inputs.empty()) {
      code_ +=
          c_type(node.dtype) + ' ' + name + "; { " + inputs + name + " = (" + node.text + "); }\n";
    }
    return name;
  }

  // Makes and returns the result's array if `out` is null.
  kerna_array run(const Node& root, kerna_operand result, kerna_array out, const Run& how) {
    const std::string last = add(root);
    code_ += "result = " + last + ";";
    result.name = "result";
    std::vector<kerna_operand> operands{result};
    std::vector<kerna_arg> args{out ? kerna_arg_array(out) : kerna_arg_null()};
    std::vector<std::string> names(nodes_.size());
    kerna_array first = out;
    for (size_t at = 0; at < nodes_.size(); ++at) {
      const Node& node = *nodes_[at];
      if (!node.inputs.empty()) continue;
      kerna_operand& leaf = operands.emplace_back();
      leaf.name = (names[at] = name_of(at)).c_str();
      leaf.dtype = node.dtype;
      leaf.role = node.role;
      leaf.axes = node.axes;
      if (node.role == KERNA_ROLE_VALUE) {
        args.push_back(kerna_arg_value(node.dtype, &node.number, node.number_bytes));
      } else if (node.role == KERNA_ROLE_IN) {
        args.push_back(kerna_arg_array(node.array.get()));
        if (!first) first = node.array.get();
      }
    }
    if (!first) throw Error(KERNA_ERROR_VALUE, "the expression has no array, and so no shape.");
    const Device device(describe<kerna_array_info>(kerna_array_get_info, first).device);
    return fetch<kerna_array>(kerna_operation_run, prepared(device, operands)->get(), &how.options,
                              args.data(), static_cast<uint32_t>(args.size()));
  }

 private:
  static std::string name_of(size_t at) { return 'v' + std::to_string(at); }

  std::shared_ptr<const Operation> prepared(Device device,
                                            const std::vector<kerna_operand>& operands) const {
    struct Cache {
      std::mutex mutex;
      std::map<std::pair<kerna_device, std::string>, std::shared_ptr<const Operation>> operations;
    };
    static auto& cache = *new Cache;  // Never destroyed: at exit, the driver may have gone.

    std::pair key(device.get(), code_);
    for (const kerna_operand& each : operands) {
      const uint32_t fields[] = {static_cast<uint32_t>(each.dtype),
                                 static_cast<uint32_t>(each.role),
                                 static_cast<uint32_t>(each.total_dtype), each.axes};
      key.second.append(1, '\0').append(reinterpret_cast<const char*>(fields), sizeof fields);
      for (const char* text : {each.name, each.combine, each.neutral}) {
        key.second.append(text ? text : "").append(1, '\0');
      }
    }
    decltype(cache.operations) dropped;
    const std::lock_guard lock(cache.mutex);
    const auto found = cache.operations.find(key);
    if (found != cache.operations.end()) return found->second;
    if (cache.operations.size() == 1024) dropped.swap(cache.operations);
    kerna_operation_options options{};
    options.name = "expression";
    auto made =
        std::make_shared<const Operation>(default_context(device), operands, code_, options);
    return cache.operations[std::move(key)] = std::move(made);
  }

  std::vector<const Node*> nodes_;
  std::string code_;
};

}  // namespace kerna::detail
/// @endcond

#endif
