"""
    CuTensorMap(array, box; steps, swizzle = 0, interleave = 0, l2_promotion = 0, fill = :zero)

A `CUtensorMap`, with which a kernel copies tiles of the size `box` by TMA. It keeps its array alive
and in order. The kernel's coordinates follow the array's axes, and count from 0.

`steps` takes every n-th index of the box. `swizzle`, `interleave` and `l2_promotion` count bytes.
What lies outside the array is read as `fill`: `:zero` or `:nan`.
"""
mutable struct CuTensorMap{A<:CuArray}
    const handle::kerna_tensor_map
    const array::A
    @atomic is_freed::Bool
end
@owns CuTensorMap tensor_map

function CuTensorMap(
    array::CuArray, box; steps = map(_ -> 1, size(array)), swizzle = 0, interleave = 0,
    l2_promotion = 0, fill = :zero,
)
    options = kerna_tensor_map_options(;
        box = for_each_axis(box, array, "box"), steps = for_each_axis(steps, array, "steps"),
        swizzle_bytes = swizzle, interleave_bytes = interleave, l2_promotion_bytes = l2_promotion,
        order = KERNA_COLUMN_MAJOR, fills_with_nan = choose(:fill, (zero = 0, nan = 1), fill),
    )
    return owned(CuTensorMap(kerna_tensor_map_create(array, Ref(options)), array, false))
end

function for_each_axis(values, array::CuArray, what::String)
    if length(values) != ndims(array) || any(<(1), values)
        throw(KernaError(KERNA_ERROR_VALUE, 0, "a tensor map's $what must have a positive number " *
            "for each axis of its array, which has the size $(size(array)); got $values."))
    end
    return ntuple(axis -> UInt64(get(Tuple(values), axis, 0)), KERNA_MAX_TENSOR_DIMS)
end

Base.parent(map::CuTensorMap) = map.array

"""
    Kerna.native(map::CuTensorMap) -> NTuple{128,UInt8}

The `CUtensorMap` itself, for a struct or for memory. It keeps nothing alive or in order.
"""
function native(map::CuTensorMap)
    bytes = Ref{NTuple{Int(KERNA_TENSOR_MAP_BYTES),UInt8}}()
    kerna_tensor_map_get_native(map, bytes)
    return bytes[]
end

function Base.show(io::IO, map::CuTensorMap)
    print(io, "CuTensorMap(", Base.dims2string(size(map.array)), " ", eltype(map.array))
    print(io, freed_note(map), ")")
end
