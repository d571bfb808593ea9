# The host's own memory and functions in a device's work, and arrays that processes share.

"""What the library refers to, which the collector must leave alone until its deleter runs."""
mutable struct Kept
    value::Any
    failure::String  # A callback's last, which the library reads once that has returned.
end

const kept = Base.IdSet{Kept}()
const kept_lock = Threads.SpinLock()  # The deleter may run in a finalizer, which cannot yield.

function let_go(owner::Ptr{Cvoid})
    @lock kept_lock delete!(kept, unsafe_pointer_to_objref(owner)::Kept)
    return nothing
end

"""Calls `f(owner, deleter)`. Unless that throws, `value` lives until the library is done with it."""
function keeping(f, value)
    entry = Kept(value, "")
    @lock kept_lock push!(kept, entry)
    try
        return f(pointer_from_objref(entry), @cfunction(let_go, Cvoid, (Ptr{Cvoid},)))
    catch error
        # After an interrupt, the library may well have it.
        error isa KernaError && let_go(pointer_from_objref(entry))
        rethrow()
    end
end

"""
    Kerna.pin(host::Array) -> CuArray

A pinned array over the memory of `host`, which it keeps alive. Copies with it do not wait, and
kernels take it. After such work, `synchronize` it before using `host`.
"""
function pin(host::Array{T,N}) where {T,N}
    ctx, code, dims = context(), dtype(T), size(host)
    # A matrix cannot be resized, so this one holds the memory even if `host` grows.
    handle = keeping(reshape(host, length(host), 1)) do owner, deleter
        memory = kerna_foreign_memory(;
            address = UInt64(pointer(host)), order = KERNA_COLUMN_MAJOR, item_bytes = item_bytes(T),
            deleter, owner,
        )
        kerna_array_pin(ctx, code, N, array_argument(dims), Ref(memory); retry = collect_garbage)
    end
    return CuArray{T,N}(handle, dims, ctx, nothing)
end

"""
    Kerna.prefetch(a::CuArray; to = :device, stream = nothing)

Starts to move a managed array to the `:device` or the `:host`, ahead of its use there.
"""
function prefetch(a::CuArray; to = :device, stream::OptionalStream = nothing)
    destination = choose(:to, (device = device(a), host = kerna_device(C_NULL)), to)
    kerna_array_prefetch(a, destination, or_default(stream))
    return a
end

function run_callback(owner::Ptr{Cvoid})
    entry = unsafe_pointer_to_objref(owner)::Kept
    try
        invokelatest(entry.value)
        return Ptr{UInt8}(C_NULL)
    catch error
        entry.failure = try
            replace(invokelatest(sprint, showerror, error), '\0' => "")
        catch
            "a $(typeof(error)) was thrown."
        end
        return pointer(entry.failure)
    end
end

const has_callbacks = Threads.Atomic{Bool}(false)

"""
    launch(f::Function, arrays::CuArray...; stream = nothing)

Has the stream call `f` after its earlier work, and does not wait. `f` runs on another thread, and
cannot use a device. It gets the [`host_view`](@ref) of each array, which counts as written. If it
throws, so does the device's next wait.
"""
function launch(f::Function, arrays::CuArray...; stream::OptionalStream = nothing)
    stream === nothing && return freeing(own -> launch(f, arrays...; stream = own), default_stream())
    Threads.atomic_xchg!(has_callbacks, true) || atexit(() -> kerna_stop_callbacks())
    views = map(host_view_without_waiting, arrays)
    callback = @cfunction(run_callback, Ptr{UInt8}, (Ptr{Cvoid},))
    GC.@preserve arrays keeping(() -> f(views...)) do owner, deleter
        handles = kerna_array[a.handle for a in arrays]
        kerna_stream_call(stream, callback, owner, deleter, handles, length(handles))
    end
    return nothing
end

"""
    Kerna.ipc_handle(a::CuArray) -> Vector{UInt8}

Waits for the array's work, and names its memory to [`from_ipc_handle`](@ref) in another process. Keep
the array until that has imported it. No order is kept between processes.
"""
function ipc_handle(a::CuArray)
    synchronize(a)
    return collect(kerna_array_export(a).bytes)
end

"""
    Kerna.from_ipc_handle(handle) -> CuArray
    Kerna.from_ipc_handle(T, handle) -> CuArray{T}

An array over the memory that an IPC handle names, from any language. Records need their type `T`.
"""
from_ipc_handle(handle::AbstractVector{UInt8}) = import_array(nothing, handle)
from_ipc_handle(::Type{T}, handle::AbstractVector{UInt8}) where {T} = import_array(T, handle)

function import_array(wanted, bytes)
    if length(bytes) != sizeof(kerna_ipc_handle)
        throw(ArgumentError("an IPC handle has $(sizeof(kerna_ipc_handle)) bytes, not $(length(bytes))"))
    end
    ctx, raw = context(), reinterpret(kerna_ipc_handle, Vector{UInt8}(bytes))[1]
    handle = kerna_array_import(ctx, Ref(raw); retry = collect_garbage)
    about = kerna_array_get_info(handle)
    size = Int(about.item_bytes)
    T, N = something(number_type(about.dtype), NTuple{size,UInt8}), Int(about.ndim)
    return freeing(array_of(handle, T, Val(N), ctx, nothing)) do plain
        fits = T <: Number ? wanted in (T, nothing) :
               wanted !== nothing && item_bytes(wanted) == size
        fits && return reinterpret(something(wanted, T), plain)
        held = T <: Number ? T : "records of $size bytes"
        throw(ArgumentError("the shared array holds $held; give from_ipc_handle that type"))
    end
end
