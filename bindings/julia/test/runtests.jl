# Runs every suite, or those named as arguments, such as `arrays launches`.
include("compiled.jl")

module KernaTests

# The tests run once each, so compiling them would take far longer than running them.
Base.Experimental.@compiler_options optimize = 0 compile = min infer = false

using Kerna, Kerna.CAPI, LinearAlgebra, Random, Serialization, Test
import ..Compiled

ENV["KERNA_CACHE_DIR"] = mktempdir()
Random.seed!(1)

include("support.jl")

# These have functions for the device, whose types Julia must infer.
const INFERRED_SUITES = ["kernels", "operations", "generated"]
const DEVICE_SUITES = ["contexts", "arrays", "launches", "attributes", "streams", "host", "blas", "fft",
                       "algorithms", "lifetimes", INFERRED_SUITES...]
const OTHER_SUITES = ["capi", "docs", "processes"]

# What the optimizer frees early or allocates shows only in compiled code. The other suites go to a
# second process, which interprets the package too.
const COMPILED_SUITES = ["lifetimes", "processes"]
const IS_INTERPRETER = "--compile=min" in Base.julia_cmd().exec

wanted = isempty(ARGS) ? [DEVICE_SUITES; OTHER_SUITES] : ARGS
here = IS_INTERPRETER ? wanted : wanted ∩ COMPILED_SUITES

println("Julia $VERSION, $(Threads.nthreads()) threads: $(join(here, ", "))")
list_devices()

@testset "Kerna" verbose = true begin
    @test wanted ⊆ [DEVICE_SUITES; OTHER_SUITES]
    @test any(dev -> Kerna.info(dev).backend == :opencl, devices())
    "processes" in here && start_processes()
    @testset "$suite on $dev" for dev in devices(), suite in DEVICE_SUITES ∩ here
        device!(() -> (suite in INFERRED_SUITES ? include_inferred : include)("$suite.jl"), dev)
    end
    @testset "$suite" for suite in OTHER_SUITES ∩ here
        include("$suite.jl")
    end
    if (rest = setdiff(wanted, here)) != []
        command = julia("--compile=min", "--threads=$(Threads.nthreads())", @__FILE__, rest...)
        @test success(pipeline(command; stdout, stderr))
    end
end

end
