# Gathered launches from Julia, timed to completion beside cuLaunchKernel called from C.
using Kerna
using Libdl: dlopen, dlsym

const WORK = "burst from Julia: 10,000 launches of one kernel"
const COUNT = 10_000
const PTX = joinpath(@__DIR__, "..", "..", "ptx", "vadd.ptx")

function run_kerna(f, total, one, stream)
    for n in 1:COUNT
        launch(f, 1, 1, (total, one, total, n); stream)
    end
end

function run_driver(launches, total, one, stream)
    # Each parameter gets eight bytes. The int is the low half of the last.
    values = UInt64[UInt64.(pointer.((total, one, total)))..., 1]
    parameters = [pointer(values, i) for i in eachindex(values)]
    GC.@preserve values total one stream @ccall $launches(
        Kerna.native(context())::Ptr{Cvoid}, Kerna.native(stream)::Ptr{Cvoid}, PTX::Cstring,
        "vadd_n"::Cstring, parameters::Ptr{Ptr{UInt64}}, COUNT::Cint,
    )::Cdouble
end

"""Each contender has its own stream and arrays: taking their handles ends the gathering."""
function contender(run, f)
    total, one, stream = CuArray(Float32[0]), CuArray(Float32[1]), CuStream()
    return function ()
        synchronize(fill!(total, 0; stream))
        seconds = Base.@elapsed (run(f, total, one, stream); synchronize(stream))
        Array(total) == [COUNT] || error("$run gave a wrong sum")
        return seconds / COUNT
    end
end

function main()
    about = Kerna.info(device())
    about.backend == :cuda ||
        return println("""{"work": "$WORK", "skipped": "takes a CUDA device"}""")
    f = CuFunction(CuModule(PTX), "vadd_n", "const float* a, const float* b, float* c, int n")
    driver = dlopen(joinpath(dirname(Kerna.CAPI.library_path()), "libbench_driver.so"))
    ours, theirs = contender(run_kerna, f), contender(run_driver, dlsym(driver, :bench_cuda_launches))
    rounds = [(ours(), theirs()) for _ in 1:22][3:end]
    println("""{"work": "$WORK", "device": $(repr("$(about.name) ($(about.id))")), """,
            """"seconds": {"kerna": $(first.(rounds)), "cuLaunchKernel": $(last.(rounds))}, """,
            """"targets": [{"peer": "cuLaunchKernel", "at_most": 0.33}]}""")
end

(isempty(ARGS) || any(part -> occursin(part, WORK), ARGS)) && main()
