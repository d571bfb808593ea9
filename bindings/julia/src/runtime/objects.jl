# What all wrappers of a handle share.

"""The early CUDA.jl's name for [`KernaError`](@ref)."""
const CuDriverError = KernaError

"""What was asked, why it failed and what to do."""
description(error::KernaError) = error.message

"""Lets the mutable type `T`, with fields `handle` and `is_freed`, own a handle of a `kind`."""
macro owns(T, kind)
    Handle, release = Symbol(:kerna_, kind), Symbol(:kerna_, kind, :_release)
    return esc(quote
        # Passing the wrapper, not its handle, keeps it from being finalized during a call.
        Base.cconvert(::Type{$Handle}, object::$T) = object
        Base.unsafe_convert(::Type{$Handle}, object::$T) = object.handle
        # A copy of the handle would be released behind the original's back.
        function Base.deepcopy_internal(object::$T, seen::IdDict)
            return get!(() -> duplicate(object), seen, object)
        end
        Serialization.serialize(s::AbstractSerializer, object::$T) = serialize_object(s, object)

        # The handle stays in place, so the library can tell a later use that it was released.
        function free(object::$T)
            (@atomicswap object.is_freed = true) && return nothing
            $release(object.handle)
            released(object)
            return nothing
        end
    end)
end

"""
    free(object)

Releases an array, texture, module, function, stream, event, graph or context now, which otherwise
happens when it is collected. It never waits, and a second call does nothing. Views, graphs and
pending work keep what they need, so any order is safe.
"""
function free end

released(object) = nothing
duplicate(object) = object

# Julia would write a null handle, and the loss would show only when that is read back.
function serialize_object(::AbstractSerializer, object)
    throw(ArgumentError("a $(nameof(typeof(object))) cannot be serialized: it is a part of this " *
        "process's driver. Save or send an array, a module's source or a device's name"))
end

owned(object) = finalizer(free, object)

"""Calls `f(object)`, and then frees the object."""
function freeing(f, object)
    try
        return f(object)
    finally
        free(object)
    end
end

"""
    Kerna.info(device | module | function) -> NamedTuple

What the library knows of it, such as a device's limits, a module's compiler log, or a function's
registers and shared memory. The fields are those of the `kerna_*_info` structs, with symbols for
constants. A module's `format` is named `language`, and a device's `formats` are its `languages`.
"""
function info end

"""An info struct with Julia's types. Its handle must still be alive, because of the strings."""
@generated function named_tuple(raw)
    entries = map(fieldnames(raw)[2:end]) do field
        is_flag = startswith(String(field), r"(is|has|shares|from)_")
        Expr(:kw, field, is_flag ? :(raw.$field != 0) : :(plain(raw.$field)))
    end
    return :((; $(entries...)))
end

without(field::Symbol, about::NamedTuple) = Base.structdiff(about, NamedTuple{(field,)})

plain(value) = value
plain(text::Cstring) = unsafe_string(text)
plain(number::Integer) = Int(min(number, typemax(Int)))
plain(numbers::Tuple) = map(plain, numbers)

"""A tuple, for a parameter that points to its items."""
array_argument(items::Tuple) = Ref(items)
array_argument(::Tuple{}) = C_NULL

"""The constant that the keyword `name` chooses."""
function choose(name::Symbol, choices::NamedTuple, choice)
    haskey(choices, Symbol(choice)) && return choices[Symbol(choice)]
    known = join(repr.(keys(choices)), ", ", " or ")
    throw(ArgumentError("$name must be $known, but is $(repr(choice))"))
end

"""The reverse of `choose`."""
chosen(choices::NamedTuple, constant) = findfirst(==(constant), choices)
