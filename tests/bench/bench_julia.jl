# Compiled Julia beside the same work from Python, in CUDA C and through the driver.
using Kerna
using Kerna: i32
using Libdl: dlopen, dlsym

const ABOUT = Kerna.info(device())
const IS_SMALL = ABOUT.is_cpu

"""Prints a line for run.py. `seconds` holds each contender's samples."""
function report(work, seconds, peer, at_most; aim = false, note = "")
    samples = join(("$(repr(name)): $(Float64.(times))" for (name, times) in seconds), ", ")
    println("""{"work": $(repr(work)), "device": $(repr("$(ABOUT.name) ($(ABOUT.id))")), """,
            """"seconds": {$samples}, "note": $(repr(note)), """,
            """"targets": [{"peer": $(repr(peer)), "at_most": $at_most, "aim": $aim}]}""")
end

"""The seconds for each of `calls` calls, to the end of their work."""
function time_calls(f::F, calls) where {F}
    synchronize()
    start = time_ns()
    for _ in 1:calls
        f()
    end
    synchronize()
    return (time_ns() - start) * 1e-9 / calls
end

"""Each contender's samples, taken in turn, after a round to warm up."""
function interleaved(rounds, contenders...)
    samples = [[time_once() for (_, time_once) in contenders] for _ in 0:rounds][2:end]
    return [name => getindex.(samples, index) for (index, (name, _)) in enumerate(contenders)]
end

function beside_python(f, work, python_work, count)
    calls, rounds = 10, 12
    peer = `python3 $(joinpath(@__DIR__, "julia_peer.py")) $python_work $count $calls $rounds`
    seconds = interleaved(rounds, "kerna" => () -> time_calls(f, calls))
    report(work, [seconds; "from Python" => parse.(Float64, readlines(peer))], "from Python", 1.03)
end

const LARGE = IS_SMALL ? 1 << 20 : 1 << 28

function large_broadcast(work)
    a, x, y = 2f0, Kerna.fill(0.5f0, LARGE), Kerna.zeros(LARGE)
    y .= a .* x .+ y
    Array(y[end-9:end]) == ones(10) || error("the broadcast is wrong")
    beside_python(() -> y .= a .* x .+ y, work, "axpy", LARGE)
    foreach(free, (x, y))
end

function large_sum(work)
    x = Kerna.fill(0.5f0, LARGE)
    sum(abs2, x) == LARGE / 4 || error("the sum is wrong")
    beside_python(() -> sum(abs2, x), work, "sum", LARGE)
    free(x)
end

"""A loop of cuLaunchKernel in C. Its stream and array are its own, since it takes their handles."""
function driver_loop(calls)
    library = dlopen(joinpath(dirname(Kerna.CAPI.library_path()), "libbench_driver.so"))
    launches, path = dlsym(library, :bench_cuda_launches), joinpath(@__DIR__, "..", "..", "ptx", "vadd.ptx")
    a, stream = Kerna.zeros(1), CuStream()
    values = UInt64[fill(UInt64(pointer(a)), 3); 1]
    parameters = [pointer(values, i) for i in eachindex(values)]
    return function ()
        seconds = time_calls(1) do
            status = GC.@preserve values a stream @ccall $launches(
                Kerna.native(context())::Ptr{Cvoid}, Kerna.native(stream)::Ptr{Cvoid}, path::Cstring,
                "vadd_n"::Cstring, parameters::Ptr{Ptr{UInt64}}, calls::Cint,
            )::Cdouble
            status < 0 && error("the driver's launches failed")
            synchronize(stream)
        end
        return seconds / calls
    end
end

function small_loop(f::F, work, y) where {F}
    calls, rounds = IS_SMALL ? (100, 5) : (2000, 30)
    contenders = Pair{String,Function}["kerna" => () -> time_calls(f, calls)]
    ABOUT.backend == :cuda && push!(contenders, "cuLaunchKernel" => driver_loop(calls))
    seconds = interleaved(rounds, contenders...)
    all(==(calls * (rounds + 1)), Array(y)) || error("launches were lost")
    bytes = @allocated for _ in 1:calls
        f()
    end
    bytes == 0 || error("$calls calls allocated $bytes bytes")
    report(work, seconds, "cuLaunchKernel", 0.5; note = "to completion, with no allocation")
end

function small_broadcast(work)
    a, x, y = 2f0, Kerna.fill(0.5f0, 1024), Kerna.zeros(1024)
    small_loop(() -> y .= a .* x .+ y, work, y)
end

thread_number() = (blockIdx().x - 1i32) * blockDim().x + threadIdx().x

add_scaled!(y, a, x) = (y[thread_number()] += a * x[thread_number()]; nothing)

function small_kernel(work)
    a, x, y = 2f0, Kerna.fill(0.5f0, 1024), Kerna.zeros(1024)
    small_loop(() -> @cuda(threads=256, blocks=4, add_scaled!(y, a, x)), work, y)
end

function saxpy(out, x, y)
    i = thread_number()
    @inbounds while i <= length(out)
        out[i] = muladd(2f0, x[i], y[i])
        i += gridDim().x * blockDim().x
    end
end

function stencil(out, x)
    i, j = thread_number(), (blockIdx().y - 1i32) * blockDim().y + threadIdx().y
    @inbounds if 1 < i < size(x, 1) && 1 < j < size(x, 2)
        out[i, j] = x[i-1, j] + x[i+1, j] + x[i, j-1] + x[i, j+1] - 4x[i, j]
    end
end

function matmul(c, a, b)
    left, right = CuStaticSharedArray(Float32, (16, 16)), CuStaticSharedArray(Float32, (16, 16))
    (; x, y) = threadIdx()
    i, j, sum = thread_number(), (blockIdx().y - 1i32) * 16i32 + y, 0f0
    @inbounds for start in 0:16:size(a, 2)-1
        left[x, y], right[x, y] = a[i, start+y], b[start+x, j]
        sync_threads()
        for k in 1:16
            sum = muladd(left[x, k], right[k, y], sum)
        end
        sync_threads()
    end
    @inbounds c[i, j] = sum
end

function total(out, x)
    i, own = thread_number(), 0f0
    @inbounds while i <= length(x)
        own += x[i]
        i += gridDim().x * blockDim().x
    end
    for power in 4:-1:0
        own += shfl_down_sync(FULL_MASK, own, 1 << power)
    end
    laneid() == 1 && @inbounds Kerna.@atomic out[blockIdx().x] += own
end

function waves(out, x)
    i = thread_number()
    i <= length(out) || return
    value = @inbounds x[i]
    @inbounds out[i] = sum(k -> sin(k * value) * exp(-value / k), (1, 2, 3, 4, 5, 6, 7, 8))
end

function five_kernels(work)
    side, inner = IS_SMALL ? (256, 64) : (8192, 2048)
    count, wide = side^2, IS_SMALL ? 8 : 2048
    x, y = Kerna.rand(count), Kerna.rand(count)
    a, b = reshape(view(x, 1:inner^2), inner, :), reshape(view(y, 1:inner^2), inner, :)
    md = CuModule(joinpath(@__DIR__, "julia_kernels.cu"))
    products = (ones(7), ones(7))
    for (f, dims, inputs, n, blocks, threads) in (
        (saxpy, count, (x, y), count, wide, 256),
        (stencil, (side, side), (reshape(x, side, :),), side, (side ÷ 32, side ÷ 8), (32, 8)),
        (matmul, (inner, inner), (a, b), inner, (inner ÷ 16, inner ÷ 16), (16, 16)),
        (total, wide, (x,), count, wide, 256),
        (waves, count, (x,), count, count ÷ 256, 256),
    )
        ours, theirs, in_c = Kerna.zeros(dims), Kerna.zeros(dims), md[string(f)]
        seconds = interleaved(
            7, "kerna" => () -> time_calls(() -> @cuda(blocks, threads, f(ours, inputs...)), 10),
            "CUDA C" => () -> time_calls(() -> in_c(theirs, inputs..., n; blocks, threads), 10),
        )
        ends = map(out -> Array(vec(out)[max(1, end - 2side):end]), (ours, theirs))
        isapprox(ends...; rtol = 1e-4) || error("$f gave another result in Julia than in CUDA C")
        report("$work: $f", seconds, "CUDA C", 1.1; aim = true)
        foreach((product, (_, times)) -> product .*= times .^ (1 / 5), products, seconds)
        foreach(free, (ours, theirs))
    end
    report(work, ["kerna" => products[1], "CUDA C" => products[2]], "CUDA C", 1.1; note = "geometric mean")
end

const FIRST_BROADCAST = """
    loading = @elapsed using Kerna
    context()
    start = time_ns()
    x, y = Kerna.fill(1f0, 1024), Kerna.fill(2f0, 1024)
    y .+= 3f0 .* x
    result = Array(y)
    seconds = loading + (time_ns() - start) * 1e-9
    all(==(5), result) ? print(seconds) : exit(1)
    """

function first_broadcast(work)
    seconds = map(1:3) do _
        command = addenv(`$(Base.julia_cmd()) --startup-file=no -e $FIRST_BROADCAST`,
                         "KERNA_CACHE_DIR" => mktempdir(), "CUDA_CACHE_DISABLE" => 1, "POCL_KERNEL_CACHE" => 0)
        parse(Float64, read(command, String))
    end
    report(work, ["kerna" => seconds, "one second" => [1]], "one second", 1; note = "with no kernel cache")
end

for (work, benchmark) in (
    "Julia: y .= a .* x .+ y, large" => large_broadcast, "Julia: sum(abs2, x), large" => large_sum,
    "Julia: y .= a .* x .+ y, 1,024 floats" => small_broadcast, "Julia: @cuda in a loop" => small_kernel,
    "Julia: five kernels" => five_kernels, "Julia: from `using Kerna` to a first result" => first_broadcast,
)
    isempty(ARGS) || any(part -> occursin(part, work), ARGS) || continue
    try
        benchmark(work)
    catch error
        outcome = error isa KernaError && error.status == Kerna.CAPI.KERNA_ERROR_UNSUPPORTED ? "skipped" : "failed"
        showerror(stderr, error, catch_backtrace())
        reason = replace(sprint(showerror, error), r"[^ -~]|[\"\\]" => " ")
        println("""\n{"work": $(repr(work)), "$outcome": "$reason"}""")
    end
end
