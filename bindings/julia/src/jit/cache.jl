# What has been compiled, by the type of the call.
#
# Any new method anywhere may change what a call means, and Julia counts those as worlds. In a new
# world a call is translated again, which takes milliseconds, and the C compiler runs only if the C
# has changed.

"""What is compiled in, besides the types."""
Base.@kwdef struct CompileOptions
    name::Symbol = Symbol()
    language::Symbol = :auto
    check::Union{Bool,Symbol} = false
    fastmath::Bool = false
    maxregs::Int = 0
    maxthreads::Int = 0
    blocks_per_sm::Int = 0
end

struct Variant
    device::CuDevice
    options::CompileOptions
    is_dense::Bool
end

mutable struct CacheEntry
    const variant::Variant
    const fingerprint::Vector{String}
    const compiled::Any
    @atomic world::UInt
end

const compiled_calls = IdDict{Any,Vector{CacheEntry}}()
const compiled_calls_lock = ReentrantLock()

current_world() = ccall(:jl_get_tls_world_age, UInt, ())

function find_entry(@nospecialize(T), variant::Variant)
    @lock compiled_calls_lock begin
        entries = get(compiled_calls, T, nothing)
        entries === nothing || for entry in entries
            entry.variant === variant && return entry
        end
    end
    return nothing
end

"""
What is compiled for a type. `translate(T, variant, world)` gives the source, and texts that change
whenever it does. `load(source, variant)` compiles that.
"""
function cached(translate::F, load::G, @nospecialize(T), variant::Variant) where {F,G}
    entry, world = find_entry(T, variant), current_world()
    entry !== nothing && (@atomic entry.world) == world && return entry.compiled
    source, fingerprint = translate(T, variant, world)
    if entry !== nothing && entry.fingerprint == fingerprint
        @atomic entry.world = world
        return entry.compiled
    end
    entry = CacheEntry(variant, fingerprint, load(source, variant), world)
    @lock compiled_calls_lock begin
        entries = get!(Vector{CacheEntry}, compiled_calls, T)
        push!(filter!(other -> other.variant !== variant, entries), entry)
    end
    return entry.compiled
end

function device_form(@nospecialize(T), name::String, place::String = "")
    try
        return device_type(T, place)
    catch error
        error isa UnfitArgument || rethrow()
        throw(KernaError(KERNA_ERROR_TYPE, 0, "$name cannot run on a device: $(error.reason)."))
    end
end

"""Whether a CPU checks each index, even under `@inbounds`."""
function checks_every_index(dev::CuDevice, check::Union{Bool,Symbol})
    is_off = check === :none || (check === false && get(ENV, "KERNA_CHECK", "") == "0")
    return check === true || check === :all || (kerna_device_get_info(dev).is_cpu != 0 && !is_off)
end
