// NVIDIA's linker, which makes one cubin from PTX, cubins and LTO-IR. It needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "compile/cuda/toolkit.hpp"

namespace kerna::compile {

// Its file, found without opening it; empty if it is left to the dynamic loader.
std::string find_nvjitlink(const Toolkit& toolkit);

struct LinkerResult {
  std::string cubin;  // empty if it failed
  std::string log;
  std::string linker;  // the file that was opened
};

LinkerResult run_nvjitlink(const Toolkit& toolkit, const std::vector<Source>& inputs,
                           const std::vector<std::string>& options);

}  // namespace kerna::compile
