# What nearly every program calls is compiled with the package, so that its first result comes soon.
# There may be no device yet. So the compiler is run on types, and the rest is only compiled.

function sample_kernel(y, x, a)
    i = (blockIdx().x - 1) * blockDim().x + threadIdx().x
    tile = CuStaticSharedArray(Float32, 32)
    for k in i:gridDim().x:length(y)
        tile[threadIdx().x] = sqrt(x[k]) + sin(a) + round(Int, a) + something(k > 2 ? k : nothing, 0.5)
        sync_threads()
        @atomic y[k] += tile[1]
    end
    @cuprintln("thread $i")
end

function sample_program(y, x, a)
    @cuda threads=32 sample_kernel(y, x, a)
    y .= a .* x .+ y
    return x .+ y, sum(x), taken(similar(x, ()))
end

function run_compiler()
    A, world = CuVector{Float32}, Base.get_world_counter()
    kernel = device_form(Call{typeof(sample_kernel),Tuple{A,A,Float32}}, "")
    for is_cuda_c in (true, false)
        target = Compiler.Target(world, true, is_cuda_c, true, false)
        Compiler.kernel_source(target, kernel, is_cuda_c, Compiler.name_of_call(kernel), "")
    end
    values = Call{typeof(+),Tuple{Call{typeof(*),Tuple{Float32,Each{A}}},Each{A}}}
    range = Call{typeof(element_at),Tuple{UnitRange{Int},Position{1}}}
    sum = Tuple{values,typeof(+),Some{Float32},Finish{typeof(+),NoInit}}
    scalar_target = Compiler.Target(world, false, false, true, false)
    for (kind, Parts) in (:map => Tuple{values}, :map => Tuple{range}, :reduce => sum)
        operation_source(Recipe{kind,Parts,Float32,Float32}, scalar_target)
    end
end

if ccall(:jl_generating_output, Cint, ()) == 1
    run_compiler()
    for (f, types...) in (
        (CuDevice,), (CuDevice, Int), (CuDevice, String), (devices,), (device,), (info, CuDevice),
        (create_context, CuDevice), (destroy, CuContext), (synchronize,), (CuStream,),
        (CuModule, String), (serve, Ptr{Cvoid}), (getindex, CuModule, String),
        (CuArray, Vector{Float32}), (CuArray, Matrix{Float32}),
        (Array, CuVector{Float32}), (Array, CuMatrix{Float32}),
        (zeros, Int), (fill, Float32, Int), (fill!, CuVector{Float32}, Float32),
        (interruptibly, Any), (free, CuModule), (free, CuFunction), (free, Operation),
        (sample_program, CuVector{Float32}, CuVector{Float32}, Float32),
    )
        precompile(f, types)
    end
    precompile(Tuple{Build})
end
