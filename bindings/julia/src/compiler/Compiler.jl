"""
Turns Julia's typed code into C that CUDA and OpenCL both take. It knows no device.

Julia's own optimiser infers the types and inlines. What it leaves is a few dozen intrinsics and
builtins, branches, and calls. C has `goto`, so the branches are kept as they are. Each remaining
call is expanded in place, so the result is one C function. A struct, tuple or union is never a C
value: it is a tree whose leaves are C variables and constants, so making and taking one apart costs
nothing, and no C compiler's layout matters.

Nothing here is specialised on the user's types, so all of it is compiled with the package. That
rules out closures and comprehensions that capture a type or a constant.
"""
module Compiler

using Core: GotoIfNot, GotoNode, Intrinsics, PhiNode, PiNode, ReturnNode, SSAValue
using ..CAPI: KernaError, KERNA_ERROR_COMPILE

include("primitives.jl")
include("wide.jl")
include("math.jl")

@nospecialize

include("typed_code.jl")
include("values.jl")
include("unit.jl")
include("failures.jl")
include("flow.jl")
include("calls.jl")
include("builtins.jl")
include("intrinsics.jl")
include("effects.jl")
include("inputs.jl")
include("kernel.jl")
include("operation.jl")

end
