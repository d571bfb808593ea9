# An array is saved as its values, and read back onto the device of the reading task.

const SERIALIZED_VERSION = 0x01

function serialize_object(s::AbstractSerializer, a::CuArray)
    Serialization.serialize_cycle_header(s, a) && return nothing
    Serialization.serialize(s, SERIALIZED_VERSION)
    return Serialization.serialize(s, Array(a))
end

function Serialization.deserialize(s::AbstractSerializer, ::Type{CuArray{T,N}}) where {T,N}
    version = Serialization.deserialize(s)
    if version !== SERIALIZED_VERSION
        throw(ArgumentError("this CuArray was serialized in format $version, and this release of " *
                            "Kerna reads format $SERIALIZED_VERSION. Use a newer Kerna"))
    end
    a = CuArray{T,N}(Serialization.deserialize(s)::Array{T,N})
    Serialization.deserialize_cycle(s, a)
    return a
end
