# A kernel's threads, blocks and warps, under CUDA.jl's names.

for (name, word, start) in (
    (:threadIdx, "thread", 1), (:blockIdx, "block", 1), (:blockDim, "block_size", 0),
    (:gridDim, "grid_size", 0),
)
    x, y, z = ("j_$word($axis, $(number - 1)) + $start" for (number, axis) in enumerate("xyz"))
    @eval @inline function $name()
        return (x = @c(kernel, $x()::Int32), y = @c(kernel, $y()::Int32), z = @c(kernel, $z()::Int32))
    end
end

"""
    threadIdx() -> (; x, y, z)

In a kernel, the thread's index in its block: three `Int32`s, from 1.
"""
threadIdx

"""
    blockIdx() -> (; x, y, z)

In a kernel, the block's index in the grid: three `Int32`s, from 1.
"""
blockIdx

"""
    blockDim() -> (; x, y, z)

In a kernel, the size of a block, in threads.
"""
blockDim

"""
    gridDim() -> (; x, y, z)

In a kernel, the size of the grid, in blocks.
"""
gridDim

struct Int32Suffix end
Base.:*(number::Integer, ::Int32Suffix) = Int32(number)

"""`1i32` is `Int32(1)`, which keeps the arithmetic of indices in 32 bits."""
const i32 = Int32Suffix()

"""Waits for all of the block's threads that have not ended, and shows each what the others wrote."""
sync_threads() = Compiler.barrier()

"""Like [`sync_threads`](@ref), and gives the number of threads whose `predicate` is not zero."""
sync_threads_count(predicate) = Compiler.barrier(!iszero(predicate))

"""Like [`sync_threads`](@ref), and gives whether the `predicate` holds in all threads."""
sync_threads_and(predicate) = Compiler.barrier(iszero(predicate)) == 0

"""Like [`sync_threads`](@ref), and gives whether the `predicate` holds in any thread."""
sync_threads_or(predicate) = sync_threads_count(predicate) != 0

"""Has the block's threads see this thread's writes so far before its later ones."""
threadfence_block() = @c kernel "j_fence_block()"()::Nothing

"""Like [`threadfence_block`](@ref), for all threads of the device."""
threadfence() = @c kernel "j_fence()"()::Nothing

"""Like [`threadfence_block`](@ref), for the host and other devices too."""
threadfence_system() = @c kernel "j_fence_system()"()::Nothing

"""The mask of all the lanes of a warp."""
const FULL_MASK = 0xffffffff

"""
    warpsize()
    warpsize(device)

The number of threads in a warp, which is 32 in every kernel that can use warps.
"""
warpsize() = Int32(32)
warpsize(::CuDevice) = 32

"""In a kernel, the thread's index in its warp, from 1."""
laneid() = @c cuda "j_lane() + 1"()::Int32

"""The mask of the warp's lanes that are at this place together."""
active_mask() = @c cuda "__activemask()"()::UInt32

"""Waits for the lanes in the mask, and shows each what the others wrote."""
sync_warp(mask::Integer = FULL_MASK) = @c cuda "__syncwarp({1})"(mask % UInt32)::Nothing

"""Whether the `predicate` holds in all lanes of the mask."""
vote_all_sync(mask::Integer, predicate::Bool) =
    @c cuda "__all_sync({1}, {2}) != 0"(mask % UInt32, predicate)::Bool

"""Whether the `predicate` holds in any lane of the mask."""
vote_any_sync(mask::Integer, predicate::Bool) =
    @c cuda "__any_sync({1}, {2}) != 0"(mask % UInt32, predicate)::Bool

"""Whether the `predicate` is the same in all lanes of the mask."""
vote_uni_sync(mask::Integer, predicate::Bool) =
    @c cuda "__uni_sync({1}, {2}) != 0"(mask % UInt32, predicate)::Bool

"""The mask of those lanes of the mask in which the `predicate` holds."""
vote_ballot_sync(mask::Integer, predicate::Bool) =
    @c cuda "__ballot_sync({1}, {2})"(mask % UInt32, predicate)::UInt32

"""`value`, with `f` applied to each 32 bits of each of its fields."""
@generated function map_words(f, value::T) where {T}
    isbitstype(T) || return :(throw(ArgumentError("lanes exchange only numbers and structs of them")))
    if !isprimitivetype(T)
        fields = [:(map_words(f, getfield(value, $index))) for index in 1:fieldcount(T)]
        return :(@inline; $(T <: Tuple ? Expr(:tuple, fields...) : Expr(:new, T, fields...)))
    end
    Bits = sizeof(T) == 16 ? UInt128 : Compiler.UNSIGNED[sizeof(T)]
    words = [:((f((bits >> $shift) % UInt32) % $Bits) << $shift) for shift in 0:32:8*sizeof(T)-1]
    return :(@inline; bits = reinterpret($Bits, value); reinterpret(T, |($(words...))))
end

for (name, first_lane) in ((:shfl_sync, 1), (:shfl_up_sync, 0), (:shfl_down_sync, 0), (:shfl_xor_sync, 0))
    template = "__$name({1}, {2}, {3}, {4})"
    @eval @inline function $name(mask::Integer, value, lane::Integer, width::Integer = 32)
        source = lane % Int32 - Int32($first_lane)
        return map_words(value) do word
            @c cuda $template(mask % UInt32, word, source, width % Int32)::UInt32
        end
    end
end

"""
    shfl_sync(mask, value, lane, width = 32)

The `value` of the given lane, from 1, in this thread's group of `width` lanes. All lanes of the mask
must make the call. A value is a number, or a tuple or struct of them.
"""
shfl_sync

"""
    shfl_up_sync(mask, value, delta, width = 32)

Like [`shfl_sync`](@ref), from the lane `delta` below. A lane that has none keeps its value.
"""
shfl_up_sync

"""
    shfl_down_sync(mask, value, delta, width = 32)

Like [`shfl_sync`](@ref), from the lane `delta` above. A lane that has none keeps its value.
"""
shfl_down_sync

"""
    shfl_xor_sync(mask, value, bits, width = 32)

Like [`shfl_sync`](@ref), from the lane whose number, counted from 0, differs in those bits.
"""
shfl_xor_sync
