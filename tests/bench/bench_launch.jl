# The time to enqueue a checked launch from Julia, beside cuLaunchKernel called from C.
using Kerna
using Libdl: dlopen, dlsym

ENV["KERNA_BATCH"] = "0"  # bench_bursts.jl has gathered launches.

const WORK = "launch from Julia"
const BATCH = 200
const WARM_UP_BATCHES = 20
const BATCHES = 300
const N = 1

"""The seconds for each launch of a batch, and the bytes that Julia allocated for it."""
function time_kerna(f, a, b, c, stream)
    start = time_ns()
    bytes = @allocated for _ in 1:BATCH
        launch(f, 1, 1, (a, b, c, N); stream)
    end
    return (time_ns() - start) * 1e-9 / BATCH, bytes
end

function time_driver(launches, path, a, b, c, stream)
    # Each parameter gets eight bytes. The int is the low half of the last.
    values = UInt64[UInt64.(pointer.((a, b, c)))..., N]
    parameters = [pointer(values, i) for i in eachindex(values)]
    seconds = GC.@preserve values a b c stream @ccall $launches(
        Kerna.native(context())::Ptr{Cvoid}, Kerna.native(stream)::Ptr{Cvoid}, path::Cstring,
        "vadd_n"::Cstring, parameters::Ptr{Ptr{UInt64}}, BATCH::Cint,
    )::Cdouble
    return seconds < 0 ? error("the driver's launches failed") : seconds / BATCH
end

function main()
    about = Kerna.info(device())
    is_cuda = about.backend == :cuda
    path = joinpath(@__DIR__, "..", "..", "ptx", is_cuda ? "vadd.ptx" : "vadd.cl")
    f = CuFunction(CuModule(path), "vadd_n", "const float* a, const float* b, float* c, int n")
    x, y = rand(Float32, N), rand(Float32, N)
    a, b, c, stream = CuArray(x), CuArray(y), CuArray{Float32}(undef, N), CuStream()

    allocated = Ref(0)
    contenders = Pair{String,Function}["kerna" => function ()
        seconds, allocated[] = time_kerna(f, a, b, c, stream)
        return seconds
    end]
    if is_cuda
        driver = dlopen(joinpath(dirname(Kerna.CAPI.library_path()), "libbench_driver.so"))
        launches = dlsym(driver, :bench_cuda_launches)
        push!(contenders, "cuLaunchKernel" => () -> time_driver(launches, path, a, b, c, stream))
    end

    samples = Dict(name => Float64[] for (name, _) in contenders)
    for batch in 1:WARM_UP_BATCHES+BATCHES, (name, time_batch) in circshift(contenders, batch)
        synchronize(fill!(c, NaN; stream))
        seconds = time_batch()
        synchronize(stream)
        Array(c) == x + y || error("$name gave a wrong sum")
        batch > WARM_UP_BATCHES && push!(samples[name], seconds)
    end
    allocated[] == 0 || error("$BATCH launches allocated $(allocated[]) bytes")

    seconds = join(("\"$name\": $(samples[name])" for (name, _) in contenders), ", ")
    targets = is_cuda ? """[{"peer": "cuLaunchKernel", "at_most": 1.1}]""" : "[]"
    println("""{"work": "$WORK", "device": $(repr("$(about.name) ($(about.id))")), """,
            """"seconds": {$seconds}, "note": "no allocation", "targets": $targets}""")
end

(isempty(ARGS) || any(part -> occursin(part, WORK), ARGS)) && main()
