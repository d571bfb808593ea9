# The fields of structs and tuples, which launches compare with those of the kernel's types.

"""The library's type for the bits type `T`. Only the first call for each `T` costs anything."""
@generated function record_type(::Type{T}) where {T}
    # The number holds for one process, and precompiling resets a pointer to null.
    known = Ref(C_NULL)
    return quote
        $known[] == C_NULL && ($known[] = Ptr{Cvoid}(UInt(define_record(T))))
        return UInt($known[]) % kerna_dtype
    end
end

@noinline function define_record(@nospecialize(T::Type))::kerna_dtype
    (isprimitivetype(T) || sizeof(T) == 0) && return KERNA_RECORD
    members = [index for index in 1:fieldcount(T) if sizeof(fieldtype(T, index)) != 0]
    names = [T <: Tuple ? "" : String(fieldname(T, index)) for index in members]
    GC.@preserve names begin
        fields = map(members, names) do index, name
            field(Cstring(pointer(name)), fieldoffset(T, index), fieldtype(T, index))
        end
        return kerna_record_define(item_bytes(T), fields, length(fields))
    end
end

function field(name::Cstring, offset, @nospecialize(T::Type))
    count = 1
    while T <: Tuple && allequal(fieldtypes(T))
        count, T = count * fieldcount(T), fieldtype(T, 1)
    end
    code = field_type(T)
    code == KERNA_RECORD && (count = (count - 1) * item_bytes(T) + sizeof(T))
    return kerna_field(; name, offset, dtype = code, count)
end

function field_type(@nospecialize(T::Type))
    T <: Enum && return field_type(Base.Enums.basetype(T))
    T <: Union{Ptr,CuPtr} && return KERNA_UINT64
    return get(() -> define_record(T), NUMBER_TYPES, T)
end
