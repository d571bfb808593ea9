# Runs every suite, or those named as arguments, such as `arrays launches`.
include("compiled.jl")

module KernaTests

# The tests run once each, so compiling them would take far longer than running them.
Base.Experimental.@compiler_options optimize = 0 compile = min infer = false

using Kerna, Kerna.CAPI, LinearAlgebra, Random, Test
import ..Compiled

ENV["KERNA_CACHE_DIR"] = mktempdir()
Random.seed!(1)

include("support.jl")

const DEVICE_SUITES = ["contexts", "arrays", "launches", "streams", "blas", "lifetimes"]
const OTHER_SUITES = ["capi", "docs", "processes"]

selected(suites) = filter(suite -> isempty(ARGS) || suite in ARGS, suites)

println("Julia $VERSION, $(Threads.nthreads()) threads")
list_devices()

@testset "Kerna" verbose = true begin
    @test ARGS ⊆ [DEVICE_SUITES; OTHER_SUITES]
    @test any(dev -> Kerna.info(dev).backend == :opencl, devices())
    isempty(selected(["processes"])) || start_processes()
    @testset "$suite on $dev" for dev in devices(), suite in selected(DEVICE_SUITES)
        device!(() -> include("$suite.jl"), dev)
    end
    @testset "$suite" for suite in selected(OTHER_SUITES)
        include("$suite.jl")
    end
end

end
