#include "compile/opencl/images.hpp"

#include <algorithm>

namespace kerna::compile {

void ImageUses::add_source(std::string_view source) {
  const Tokens tokens = files_.emplace_back(tokenize(source));
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].starts_directive()) {
      const size_t start = i;
      i = last_on_line(tokens, i);
      if (i > start + 1 && tokens[start + 1] == "define") {
        add_macro(tokens.subspan(start + 2, i - start - 1));
      }
    } else if (tokens[i].is_name() && tokens[i + 1] == "(") {
      const size_t close = closing_bracket(tokens, i + 1);
      if (close + 1 >= tokens.size() || tokens[close + 1] != "{" ||
          is_one_of(tokens[i].text, {"if", "for", "while", "switch"})) {
        continue;
      }
      const size_t end = closing_bracket(tokens, close + 1);
      routines_.emplace(tokens[i].text, Routine{split(tokens.subspan(i + 2, close - i - 2), ","),
                                                tokens.subspan(close + 2, end - close - 2)});
    }
  }
}

void ImageUses::add_macro(Tokens line) {
  Routine macro{.body = line.subspan(1), .is_macro = true};
  if (line.size() > 1 && line[1] == "(" && line[1].text.begin() == line[0].text.end()) {
    const size_t close = std::min(closing_bracket(line, 1), line.size() - 1);
    if (close > 1) macro.parameters = split(line.subspan(2, close - 2), ",");
    macro.body = line.subspan(close + 1);
  }
  routines_.emplace(line[0].text, std::move(macro));
}

Texels ImageUses::texels_of(std::string_view kernel, size_t parameter) const {
  Search search;
  follow_argument(kernel, parameter, search);
  while (!search.pending.empty() && !search.is_in_doubt) {
    const auto [routine, image] = search.pending.back();
    search.pending.pop_back();
    if (search.seen.emplace(routine, image).second) read_uses(*routine, image, search);
  }
  if (search.is_in_doubt || search.has_floats == search.has_integers) return Texels::unknown;
  return search.has_floats ? Texels::floats : Texels::integers;
}

void ImageUses::follow_argument(std::string_view callee, size_t position, Search& search) const {
  const auto [first, last] = routines_.equal_range(callee);
  for (auto entry = first; entry != last; ++entry) {
    const std::vector<Tokens>& parameters = entry->second.parameters;
    if (position < parameters.size() && !parameters[position].empty() &&
        parameters[position].back().is_name()) {
      search.pending.emplace_back(&entry->second, parameters[position].back().text);
    } else {
      search.is_in_doubt = true;
    }
  }
  if (first != last || callee.starts_with("get_image_")) return;
  if (is_one_of(callee, {"read_imagef", "read_imageh", "write_imagef", "write_imageh"})) {
    search.has_floats = true;
  } else if (is_one_of(callee, {"read_imagei", "read_imageui", "write_imagei", "write_imageui"})) {
    search.has_integers = true;
  } else {
    search.is_in_doubt = true;
  }
}

void ImageUses::read_uses(const Routine& routine, std::string_view image, Search& search) const {
  struct Call {
    std::string_view callee;
    size_t position;
  };
  std::vector<Call> calls;  // one for each open parenthesis
  const Tokens body = routine.body;
  const auto is_parameter = [&](std::string_view word) {
    return std::ranges::any_of(routine.parameters, [&](Tokens tokens) {
      return !tokens.empty() && tokens.back() == word;
    });
  };
  for (size_t i = 0; i < body.size(); ++i) {
    const std::string_view word = body[i].text;
    const std::string_view before = i > 0 ? body[i - 1].text : "";
    if (word == "(") calls.push_back({i > 0 && body[i - 1].is_name() ? before : "", 0});
    if (word == ")" && !calls.empty()) calls.pop_back();
    if (word == "," && !calls.empty()) ++calls.back().position;
    search.is_in_doubt |= word == "##" || (word == "include" && before == "#");
    // A macro sees the names of the place where it is used.
    for (auto [entry, last] = routines_.equal_range(word); entry != last; ++entry) {
      if (entry->second.is_macro) search.pending.emplace_back(&entry->second, image);
    }
    if (word != image) continue;
    const auto call = std::find_if(calls.rbegin(), calls.rend(),
                                   [](const Call& open) { return !open.callee.empty(); });
    if (call == calls.rend() || is_parameter(call->callee)) {
      search.is_in_doubt = true;
    } else {
      follow_argument(call->callee, call->position, search);
    }
  }
}

}  // namespace kerna::compile
