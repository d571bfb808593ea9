"""
Loads GPU kernels and runs them, on CUDA and OpenCL, with every launch checked.

    vadd = CuModule("vadd.ptx")["vadd"]
    a, b = CuArray(rand(Float32, 12)), CuArray(rand(Float32, 12))
    c = similar(a)
    launch(vadd, 12, 1, (a, b, c))
    Array(c)

The `Cu` names serve OpenCL devices too. `Kerna.CAPI` is the raw C interface.
"""
module Kerna

using LinearAlgebra: LinearAlgebra, Adjoint, Transpose
using Serialization: Serialization, AbstractSerializer

include("capi.jl")
using .CAPI

export KernaError, CuDriverError, description
export CuDevice, CuCapability, devcount, devices, list_devices
export name, totalmem, attribute, capability
export CuContext, create_context, destroy, push, pop, context, context!, device, device!
export CuStream, CuEvent, CuGraph, synchronize, wait_for, elapsed, capture
export CuArray, CuVector, CuMatrix, CuPtr, CuTexture, CuTensorMap, to_host, host_view, free
export CuModule, CuFunction, unload, launch, launch_threads, unchecked, LocalMemory

# As much a part of the interface as the exports, but written with the prefix `Kerna.`.
const PREFIXED = (
    :CAPI, :check_backend, :add_cuda_root, :find_component, :cache_info, :clear_cache,
    :nvtx_range, :info, :native, :load_code, :compile_code,
    :memory_info, :memory_limit!, :reclaim, :default_context, :default_stream,
    :zeros, :fill, :use_on, :compile, :variable, :parameters, :occupancy, :typed,
    :fft, :ifft, :rfft, :irfft, :fft!, :batched_mul!,
    :with_failures, :update!,
    :priority, :max_cooperative_blocks,
    :link, :pin, :prefetch, :ipc_handle, :from_ipc_handle,
)
VERSION >= v"1.11" && eval(Expr(:public, PREFIXED...))

include("runtime/objects.jl")
include("runtime/waiting.jl")
include("runtime/library.jl")
include("runtime/devices.jl")
include("runtime/memory.jl")
include("runtime/contexts.jl")
include("runtime/streams.jl")
include("runtime/graphs.jl")
include("arrays/arrays.jl")
include("arrays/generic.jl")
include("arrays/views.jl")
include("arrays/copies.jl")
include("arrays/pointers.jl")
include("arrays/records.jl")
include("runtime/host.jl")
include("runtime/textures.jl")
include("runtime/tensor_maps.jl")
include("runtime/build.jl")
include("runtime/modules.jl")
include("runtime/functions.jl")
include("runtime/code.jl")
include("runtime/link.jl")
include("runtime/launch.jl")
include("arrays/algorithms.jl")
include("arrays/random.jl")
include("arrays/blas.jl")
include("arrays/fft.jl")

# What nearly every program calls is compiled with the package, so that its first launch comes soon.
for (f, types...) in (
    (CuDevice,), (CuDevice, Int), (CuDevice, String), (devices,), (device,), (info, CuDevice),
    (create_context, CuDevice), (destroy, CuContext), (synchronize,), (CuStream,),
    (CuModule, String), (serve, Ptr{Cvoid}), (getindex, CuModule, String),
    (CuArray, Vector{Float32}), (CuArray, Matrix{Float32}),
    (Array, CuVector{Float32}), (Array, CuMatrix{Float32}),
)
    precompile(f, types)
end
precompile(Tuple{Build})

end
