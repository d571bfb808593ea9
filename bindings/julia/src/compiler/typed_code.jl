# All that asks Julia's compiler, whose interface changes from one version to the next.

"""A method's optimised code, for one signature."""
struct Code
    method::Method
    info::Core.CodeInfo
    statements::Vector{Any}
    types::Vector{Any}
    static_parameters::Core.SimpleVector
    result_type::Any
    starts_block::Vector{Bool}
    is_doomed::Vector{Bool}  # Every path from the statement ends in a throw.
end

"""In a later world, packages' new methods would have Julia compile much of its compiler again."""
function in_compilers_world(call::Vector{Any})
    return ccall(:jl_call_in_typeinf_world, Any, (Ptr{Any}, Cint), call, length(call))
end

function typed_code(method::Method, signature, world::UInt)
    signature, static_parameters = ccall(
        :jl_type_intersection_with_env, Any, (Any, Any), signature, method.sig
    )::Core.SimpleVector
    interpreter = in_compilers_world(Any[Core.Compiler.NativeInterpreter, world])
    inferred = in_compilers_world(
        Any[Core.Compiler.typeinf_code, interpreter, method, signature, static_parameters, true]
    )
    info = inferred isa Tuple ? inferred[1] : inferred
    info isa Core.CodeInfo || return nothing
    result_type = inferred isa Tuple ? inferred[2] : info.rettype
    statements = info.code
    # A method that only gives a constant comes with no types.
    types = info.ssavaluetypes isa Vector{Any} ? info.ssavaluetypes : Any[Any for _ in statements]
    return Code(method, info, statements, types, static_parameters, result_type,
                block_starts(statements), doomed_statements(statements))
end

"""The method that a call with these types runs, or `nothing`."""
function method_for(signature, world::UInt)
    found = ccall(:jl_gf_invoke_lookup, Any, (Any, Any, UInt), signature, nothing, world)
    return found isa Method ? found : nothing
end

"""What an `:invoke` names."""
invoked(target) = (target isa Core.CodeInstance ? target.def : target)::Core.MethodInstance

"""The type for an element of inference's lattice, such as a `Const`."""
plain_type(element) = Core.Compiler.widenconst(element)

function successors(statements::Vector{Any}, at::Int)
    statement = statements[at]
    statement isa ReturnNode && return Int[]
    statement isa GotoNode && return Int[statement.label]
    return statement isa GotoIfNot ? Int[at+1, statement.dest] : Int[at+1]
end

function block_starts(statements::Vector{Any})
    starts = zeros(Bool, length(statements) + 1)
    starts[1] = true
    for (at, statement) in enumerate(statements)
        if statement isa Union{GotoNode,GotoIfNot,ReturnNode}
            starts[at+1] = true
            starts[successors(statements, at)] .= true
        elseif statement isa PhiNode
            foreach(edge -> starts[edge+1] = true, statement.edges)
        end
    end
    return starts
end

# Going backwards once leaves out all loops, as it must: one may never end, and so never throw.
function doomed_statements(statements::Vector{Any})
    is_doomed = zeros(Bool, length(statements) + 1)
    for at in length(statements):-1:1
        statement = statements[at]
        is_doomed[at] = statement isa ReturnNode ? !isdefined(statement, :val) :
                        all(next -> is_doomed[next], successors(statements, at))
    end
    return is_doomed
end

"""A line of a function."""
struct Place
    name::String
    file::String
    line::Int
end

function Place(method, file::Symbol, line::Int)
    method isa Core.MethodInstance && (method = method.def)
    name = method isa Method ? method.name : method isa Symbol ? method : :?
    return Place(function_name(name), String(file), line)
end

function function_name(name::Symbol)
    # The body of a function with keywords is named like "#f#3", and a closure like "#3".
    words = split(String(name), '#'; keepempty = false)
    return isempty(words) || isdigit(words[1][1]) ? "an anonymous function" : String(words[1])
end

"""Where a statement comes from: in the method itself, and then in each function inlined there."""
function places(code::Code, at::Int)
    found = Place[]
    @static if hasfield(Core.CodeInfo, :debuginfo)
        for node in Base.IRShow.buildLineInfoNode(code.info.debuginfo, nothing, at)
            push!(found, Place(node.method, node.file, Int(node.line)))
        end
    else
        index = Int(code.info.codelocs[at])
        while index > 0
            node = (code.info.linetable::Vector)[index]::Core.LineInfoNode
            pushfirst!(found, Place(node.method, node.file, Int(node.line)))
            index = Int(node.inlined_at)
        end
    end
    isempty(found) && push!(found, Place(code.method, code.method.file, Int(code.method.line)))
    return found
end

const PACKAGE_FOLDER = joinpath(dirname(@__DIR__), "")

"""False in Kerna, the standard library and Base, which alone names its files by relative paths."""
function is_users(file::String)
    (startswith(file, PACKAGE_FOLDER) || contains(file, "/julia/stdlib/")) && return false
    return isabspath(file) || !endswith(file, ".jl")
end
is_users(place::Place) = is_users(place.file)
