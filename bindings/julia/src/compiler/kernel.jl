# A whole kernel, in CUDA C or OpenCL C.

function header(name::String)
    path = joinpath(@__DIR__, name)
    include_dependency(path)
    return replace(read(path, String), r"^ *//.*\n"m => "")
end

const SCALAR_HEADER = header("scalar.h")
const KERNEL_HEADER = header("kernel.h")

struct KernelSource
    name::String
    text::String
    parameters::String  # As `CuFunction` takes them.
    failures::Vector{String}
    static_shared_bytes::Int
    takes_local_memory::Bool
end

"""As many as a launch has, less the three that every kernel may add."""
const MAX_PARAMETERS = 253

"""A name that C takes, and that is none of its own."""
function identifier(name::String)
    word = strip(replace(name, r"[^A-Za-z0-9]+" => "_"), '_')
    return "julia_" * first(word, 100)
end

"""The name of the function in a `Call` type."""
function name_of_call(T)
    F = parameter(T, 1)
    F <: TypeConstant && return type_name(parameter(F, 1))
    return function_name((F::DataType).name.name)
end

"""
The kernel that evaluates a `Call` of the type `T`. Its parameters are the call's inputs, and then
the bytes of dynamic shared memory. `qualifier` stands before its name in CUDA C.
"""
function kernel_source(target::Target, T, is_dense::Bool, name::String, qualifier::String)
    held = Held(T)
    return translation(target, name) do unit
        add_term!(unit, identifier(name), name)
        write_kernel(unit, held.item, is_dense, identifier(name), qualifier)
    end::KernelSource
end

"""The user's own words for a name in the C; see src/emulator/races/findings.hpp."""
function add_term!(unit::Unit, key::String, words::String)
    unit.target.is_cuda_c || return nothing
    push!(unit.definitions, "\n// term $key = $(filter(c -> isvalid(c) && isprint(c), words)).\n")
    return nothing
end

function name_arguments!(unit::Unit, inputs::Vector{Input}, T)
    add_term!(unit, "language", "Julia")
    add_term!(unit, "j_dynamic_shared", "dynamic shared memory")
    types = Any[parameter(T, 1), (parameter(T, 2)::DataType).parameters...]
    found = Base._methods_by_ftype(Tuple{types...}, 1, unit.target.world)
    names = found isa Vector && !isempty(found) ? Base.method_argnames(found[1].method) : Symbol[]
    done = 0
    for (index, Argument) in enumerate(types)
        name = index <= length(names) ? String(names[index]) : "#"
        words = index == 1 ? "what the function captures" :
                "the argument $(startswith(name, '#') ? index - 1 : name)"
        for _ in 1:input_count(Argument)
            add_term!(unit, inputs[done+=1].name, Argument <: CuDeviceArray ? words : "an array in $words")
        end
    end
end

function write_kernel(unit::Unit, T, is_dense::Bool, name::String, qualifier::String)
    inputs, is_cuda_c = Input[], unit.target.is_cuda_c
    emit!(unit, "J_BEGIN();")
    call = receive(unit, inputs, T, is_dense)
    name_arguments!(unit, inputs, T)
    start = length(unit.lines)
    evaluate_call(unit, call)
    write_report!(unit)
    unit.barrier_count > 0 && with_one_barrier!(unit, start)

    real, declared = kernel_parameters(unit, inputs)
    both = String["unsigned int j_dynamic_bytes"]
    if unit.has_dynamic_shared
        is_cuda_c ? push!(unit.declarations, "extern __shared__ uint4 j_dynamic_shared[];") :
        push!(both, "__local uint4* j_dynamic_shared")
    end
    isempty(unit.failures) || push!(both, (is_cuda_c ? "" : "__global ") * "void* j_report")
    opening = is_cuda_c ? "extern \"C\" __global__ void $qualifier" : "__kernel void "
    text = string(SCALAR_HEADER, KERNEL_HEADER, join(unit.definitions), "\n", opening, name, "(\n    ",
                  join([real; both], ",\n    "), ") {\n", take_body!(unit), "}\n")
    return KernelSource(name, text, join([declared; both], ", "), unit.failures,
                        unit.static_shared_bytes, unit.has_dynamic_shared && !is_cuda_c)
end

# The library knows these without asking the C compiler what a typedef means.
const PARAMETER_TYPES = Dict{Int,String}(
    1 => "unsigned char", 2 => "unsigned short", 4 => "unsigned int", 8 => "unsigned long"
)

"""The parameters in C, and as the library is told of them, where an array is one."""
function kernel_parameters(unit::Unit, inputs::Vector{Input})
    real, declared, count = String[], String[], 0
    space = unit.target.is_cuda_c ? "" : "__global "
    for (; name, type) in inputs
        if type <: CuDeviceArray
            axes = 1:parameter(type, 2)::Int
            layout = String["$word$axis" for word in ("size", "stride") for axis in axes]
            pushfirst!(layout, "offset")
            push!(real, "$(space)void* $name" * join(String[", long $(name)_$word" for word in layout]))
            colons = isempty(axes) ? "()" : join(fill(":", length(axes)), ", ")
            push!(declared, "$(space)void $name[$colons]")
            count += 1 + length(layout)
        else
            push!(real, "$(PARAMETER_TYPES[byte_count(type)]) $name")
            push!(declared, real[end])
            count += 1
        end
    end
    count <= MAX_PARAMETERS || refuse(unit, "its arguments take $count parameters, and the limit is " *
        "$MAX_PARAMETERS. Each number takes one, and an array of n dimensions 2n + 2. Pass a large " *
        "tuple or struct in a CuArray")
    return real, declared
end

const FAILURE_VARIABLES =
    "Int32 j_failure; Int64 j_number0 = 0, j_number1 = 0, j_number2 = 0, j_number3 = 0;"
const FAILURE_ARGUMENTS = "j_failure, j_number0, j_number1, j_number2, j_number3"

"""Ends a function's statements with the one place that all its failures jump to."""
function write_report!(unit::Unit)
    unit.can_fail || return nothing
    push!(unit.declarations, FAILURE_VARIABLES)
    emit!(unit, "goto j_end;")
    emit!(unit, "j_failed:;")
    emit!(unit, unit.target.is_kernel ? "j_fail(j_report, $FAILURE_ARGUMENTS);" :
                "kerna_fail(kerna_report, $FAILURE_ARGUMENTS);")
    emit!(unit, "j_end:;")
end

"""
CUDA lets a thread end, or fail, while others wait at a barrier. OpenCL wants every thread at each
barrier. So there the kernel is a loop around one barrier. A thread that stops notes where, and is
sent back there in the next round. One that has ended only waits, until all have.
"""
function with_one_barrier!(unit::Unit, start::Int)
    push!(unit.declarations, "J_ROUND_VARIABLES;")
    opening = String["J_FIRST_ROUND();", "do {", "if (j_stop < 0) goto j_wait;"]
    append!(opening, String["if (j_stop == $n) goto j_barrier$n;" for n in 1:unit.barrier_count])
    splice!(unit.lines, start+1:start, opening)
    append!(unit.lines, ("j_stop = -1;", "j_wait: ;", "J_END_ROUND();", "} while (j_goes_on);"))
    return nothing
end
