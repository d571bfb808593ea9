# Kernels written in Julia.

struct LoadedKernel
    name::String
    fun::CuFunction
    source::String
    is_cuda_c::Bool
    takes_local_memory::Bool
end

"""A CPU runs CUDA C where it can, because that has warps, and Kerna checks what it does."""
function takes_cuda_c(dev::CuDevice, language::Symbol, check::Union{Bool,Symbol} = false)
    choose(:language, (auto = 0, cuda = 1, opencl = 2), language)
    about = kerna_device_get_info(dev)
    language === :auto || return language === :cuda
    about.backend == KERNA_BACKEND_CUDA && return true
    translates_all = about.is_cpu != 0 && about.shares_host_memory != 0
    (translates_all && isodd(about.formats >> KERNA_FORMAT_CUDA)) || return false
    # Only that can be checked for races, so a missing NVRTC is then an error.
    (check === :all || (check === false && get(ENV, "KERNA_CHECK", "") == "all")) && return true
    try
        find_component(:nvrtc)
        return true
    catch error
        error isa KernaError || rethrow()
        return false
    end
end

const CUDA_STATIC_SHARED_BYTES = 48 << 10

function translate_kernel(@nospecialize(T), variant::Variant, world::UInt)
    (; device, options) = variant
    about = kerna_device_get_info(device)
    is_cuda_c = takes_cuda_c(device, options.language, options.check)
    target = Compiler.Target(world, true, is_cuda_c, about.has_float64 != 0,
                             checks_every_index(device, options.check))
    name = options.name === Symbol() ? Compiler.name_of_call(T) : String(options.name)
    bounds = string(options.maxthreads, options.blocks_per_sm > 0 ? ", $(options.blocks_per_sm)" : "")
    qualifier = options.maxthreads > 0 ? "__launch_bounds__($bounds) " : ""
    source = Compiler.kernel_source(target, device_form(T, name), variant.is_dense, name, qualifier)
    limit = is_cuda_c ? CUDA_STATIC_SHARED_BYTES : Int(about.max_shared_bytes)
    if source.static_shared_bytes > limit
        reason = "its static shared arrays take $(source.static_shared_bytes) bytes, and the limit " *
                 "is $limit. Make them smaller, or use a CuDynamicSharedArray"
        throw(Compiler.compile_error(name, reason, Compiler.Place[]))
    end
    return source, String[source.text; source.failures]
end

const CL_DEVICE_SINGLE_FP_CONFIG = 0x101b
const CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7

function load_kernel(source::Compiler.KernelSource, (; device, options)::Variant)
    is_cuda_c, flags = takes_cuda_c(device, options.language, options.check), String[]
    if is_cuda_c
        push!(flags, "-w", options.fastmath ? "--use_fast_math" : "--fmad=false", "--generate-line-info")
        options.maxregs > 0 && push!(flags, "--maxrregcount=$(options.maxregs)")
    else
        rounds = attribute(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0
        push!(flags, "-w")
        rounds && !options.fastmath && push!(flags, "-cl-fp32-correctly-rounded-divide-sqrt")
    end
    # Only translated CUDA C has levels of checks in the library.
    has_levels = is_cuda_c && kerna_device_get_info(device).is_cpu != 0
    check = has_levels || options.check === :all ? options.check : false
    language = is_cuda_c ? :cuda : :opencl
    md = build(default_context(device), content(source.text); language, source.name, options = flags,
               check)::CuModule
    fun = CuFunction(md, source.name, source.parameters)
    free(md)
    isempty(source.failures) || (fun = freeing(f -> with_failures(f, source.failures), fun))
    return LoadedKernel(source.name, fun, source.text, is_cuda_c, source.takes_local_memory)
end

@noinline function loaded_kernel(@nospecialize(T), options::CompileOptions, is_dense::Bool, dev::CuDevice)
    return cached(translate_kernel, load_kernel, T, Variant(dev, options, is_dense))::LoadedKernel
end

"""
    HostKernel

What [`@cuda`](@ref) gives. `kernel(args...; threads, blocks, shmem, stream)` launches it.
`kernel.fun` is its [`CuFunction`](@ref), and `kernel.source` its CUDA C or OpenCL C.
"""
struct HostKernel{F}
    f::F
    options::CompileOptions
    fun::CuFunction
    source::String
end

Base.show(io::IO, kernel::HostKernel) = print(io, "HostKernel(", name(kernel.fun), ")")

@inline function compile_kernel(call::Call, options::CompileOptions)
    loaded = loaded_kernel(typeof(call), options, kernel_arguments(call)[2], device())
    return HostKernel(call.f, options, loaded.fun, loaded.source)
end

@inline function launch_kernel(
    call::Call, options::CompileOptions; blocks::Size = 1, threads::Size = 1, shmem::Integer = 0,
    stream::OptionalStream = nothing,
)
    ctx = context()
    is_size(shmem) || refuse_size("shared memory", "a size in bytes", shmem)
    GC.@preserve call stream ctx begin
        arguments, is_dense = kernel_arguments(call)
        loaded = loaded_kernel(typeof(call), options, is_dense, something(stream, ctx).device)
        # OpenCL C takes its dynamic shared memory as a parameter, of at least one byte.
        hidden = (bits_argument(KERNA_ARG_UINT, min(shmem, typemax(UInt32))),
                  bits_argument(KERNA_ARG_LOCAL, max(shmem, 1)))
        count = length(arguments) + 1 + loaded.takes_local_memory
        bytes = loaded.is_cuda_c ? shmem : zero(shmem)
        config = configuration(blocks, threads, false, bytes, something(stream, ctx.stream))
        start = begin_span(config.stream)
        kerna_launch(loaded.fun, Ref(config), Ref((arguments..., hidden...)), count;
                     retry = collect_garbage)
        start === nothing || end_span(start, config.stream, loaded.name, config)
    end
    return HostKernel(call.f, options, loaded.fun, loaded.source)
end

@inline function (kernel::HostKernel)(arguments::Vararg{Any,N}; options...) where {N}
    launch_kernel(deferred(kernel.f, arguments...), kernel.options; options...)
    return nothing
end

"""
    Kerna.KernelCall(f, args...)

A kernel's function and arguments, for [`kernel_compile`](@ref) and [`kernel_launch`](@ref).
"""
@inline KernelCall(f::F, arguments::Vararg{Any,N}) where {F,N} = deferred(f, arguments...)

"""
    Kerna.kernel_compile(call; options...) -> HostKernel

What `@cuda launch = false` does, for a [`KernelCall`](@ref).
"""
kernel_compile(call::Call; options...) = compile_kernel(call, CompileOptions(; options...))

"""
    Kerna.kernel_launch(kernel, call; threads, blocks, shmem, stream)

Launches a [`KernelCall`](@ref), with the options that `kernel` was compiled with.
"""
@inline function kernel_launch(kernel::HostKernel, call::Call; options...)
    launch_kernel(call, kernel.options; options...)
    return nothing
end

const LAUNCH_KEYWORDS = (:blocks, :threads, :shmem, :stream)

"""
    @cuda [threads = 1] [blocks = 1] [shmem = 0] [stream = s] f(args...)

Compiles `f` for the types of its arguments, and launches it on this task's device, without waiting.
It gives a [`HostKernel`](@ref). An error in the kernel is thrown by the next wait.

An argument, and whatever `f` captures, is a `CuArray`, a number, a symbol, a type, or a tuple or
immutable struct of those. The kernel sees each `CuArray` as a [`CuDeviceArray`](@ref).

- `launch = false` only compiles.
- `name` is what profilers and messages call it.
- `fastmath = true` allows quicker, less exact arithmetic.
- `maxregs`, `maxthreads` and `blocks_per_sm` bound the registers, in CUDA C.
- `check = true` checks indices under `@inbounds` on a GPU too, as a CPU does. `:none` does not.
  With `:all`, a CPU also finds races and reads of unwritten memory.
- `language` is `:cuda` or `:opencl`, for a device that takes both.
"""
macro cuda(arguments...)
    call = isempty(arguments) ? nothing : arguments[end]
    Meta.isexpr(call, :call) ||
        throw(ArgumentError("@cuda must end with a call, as in `@cuda threads=32 f(x)`"))
    if any(argument -> Meta.isexpr(argument, (:kw, :parameters)), call.args)
        throw(ArgumentError("a kernel takes no keyword arguments"))
    end
    launches, for_launch, for_compile = true, Expr[], Expr[]
    for setting in arguments[1:end-1]
        key, value = setting isa Symbol ? (setting, setting) :
                     Meta.isexpr(setting, :(=)) ? setting.args : (setting, nothing)
        if key === :launch && value isa Bool
            launches = value
        elseif key in LAUNCH_KEYWORDS
            push!(for_launch, Expr(:kw, key, esc(value)))
        elseif key in fieldnames(CompileOptions)
            push!(for_compile, Expr(:kw, key, key === :name ? :(Symbol($(esc(value)))) : esc(value)))
        elseif key !== :always_inline  # Every call is inlined.
            known = (LAUNCH_KEYWORDS..., "launch = false", fieldnames(CompileOptions)...)
            throw(ArgumentError("@cuda does not take `$setting`. It takes $(join(known, ", "))"))
        end
    end
    launches || isempty(for_launch) ||
        throw(ArgumentError("with launch = false, give $(for_launch[1].args[1]) to the kernel's call"))
    common = (:(deferred($(Any[esc(part) for part in call.args]...))), :(CompileOptions(; $(for_compile...))))
    return launches ? :(launch_kernel($(common...); $(for_launch...))) : :(compile_kernel($(common...)))
end

"""
    launch_configuration(kernel.fun; shmem = 0, max_threads) -> (; blocks, threads)

The largest block with which the most threads run at once, and how many such blocks fill the device.
`shmem` is a block's dynamic shared bytes, or a function that gives them for a number of threads.
"""
function launch_configuration(fun::CuFunction; shmem = 0, max_threads::Integer = 0)
    largest = Int(kerna_function_get_info(fun).max_block_threads)
    # A CPU's limit is far above the sizes that kernels are written for.
    largest = min(largest, 1024, max_threads > 0 ? max_threads : largest)
    best = (blocks = 0, threads = 0)
    for threads in [largest; 32*((largest-1)÷32):-32:32]
        blocks = occupancy(fun, threads; shmem_bytes = shmem isa Integer ? shmem : shmem(threads))
        blocks * threads > prod(best) && (best = (; blocks, threads = Int(threads)))
    end
    best.blocks > 0 || throw(KernaError(KERNA_ERROR_VALUE, 0,
        "$(name(fun)) cannot run with that much shared memory, in a block of any size."))
    return (blocks = best.blocks * Int(kerna_device_get_info(device()).compute_units), best.threads)
end
