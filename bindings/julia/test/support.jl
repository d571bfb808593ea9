const PACKAGE = dirname(@__DIR__)
const ROOT = dirname(dirname(PACKAGE))
const LIBRARY = CAPI.library_path()

is_cuda() = Kerna.info(device()).backend == :cuda
takes_cuda_c() = is_cuda() || get(ENV, "KERNA_TEST_KERNELS", "") == "cuda"
has_addresses() = is_cuda() || Kerna.info(device()).shares_host_memory

const modules = Dict{CuDevice,CuModule}()
function kernels()
    path = joinpath(@__DIR__, takes_cuda_c() ? "kernels.cu" : "kernels.cl")
    return get!(() -> CuModule(path), modules, device())
end

poisoned(dims...) = Kerna.fill(NaN32, dims...)

function skip(reason)
    println("skipped: ", reason)
    @test_skip reason
end

"""The status of the KernaError that `f()` throws."""
function status_of(f)
    try
        f()
        return KERNA_OK
    catch error
        return error isa KernaError ? error.status : rethrow()
    end
end

"""Whether this device runs kernels in `:cuda` C or `:opencl` C, with shared memory and warps."""
can_run(language) = language == :opencl ? !is_cuda() : Kerna.takes_cuda_c(device(), :auto)

"""A CPU compiles slowly, so there some cases run only on request."""
sweeps() = get(ENV, "KERNA_TEST_SWEEP", "") != "" || !Kerna.info(device()).is_cpu

"""Runs a file in a module of its own, where inference is on."""
function include_inferred(file)
    @eval module $(gensym(:Suite))
    Base.Experimental.@compiler_options infer = true
    using Kerna, LinearAlgebra, Random, Serialization, Test
    using ..KernaTests: can_run, failure, poisoned, skip, sweeps
    Random.seed!(1)
    include($(joinpath(@__DIR__, file)))
    end
end

"""The message of the error that `f()`, or the wait after it, throws."""
function failure(f)
    try
        Kerna.@sync f()
        return "nothing was thrown"
    catch error
        return sprint(showerror, error)
    end
end

struct Particle
    tag::Int8
    id::Int64
    velocity::NTuple{3,Float32}
end

# Fresh processes are slow to start, so they run beside the other suites.

const processes = Dict{String,Task}()

function julia(arguments...; environment...)
    command = `$(Base.julia_cmd()) --startup-file=no $arguments`
    settings = (; JULIA_LOAD_PATH = "$PACKAGE:@stdlib", environment...)
    return addenv(command, (String(name) => value for (name, value) in pairs(settings))...)
end

"""The exit code, output and errors of a command, which is killed if it hangs."""
function outcome(command)
    out, err = tempname(), tempname()
    process = run(pipeline(command; stdout = out, stderr = err); wait = false)
    timer = Timer(_ -> kill(process, Base.SIGKILL), 300)
    wait(process)
    close(timer)
    code = process.termsignal == 0 ? process.exitcode : -process.termsignal
    return (; code, out = read(out, String), err = read(err, String))
end

script(name) = joinpath(@__DIR__, "scripts", "$name.jl")

function start_processes()
    for dev in devices()
        id = Kerna.info(dev).id
        command = julia("--threads=4", "-O0", script("busy_start"); KERNA_DEVICE = id)
        processes["busy_start $id"] = @async outcome(command)
    end
    for threads in (1, 4)
        command = julia("--threads=$threads", "-O0", script("interrupts"))
        processes["interrupts $threads"] = @async outcome(command)
    end
    for name in ["missing_parts", "buffers", "two_devices"]
        processes[name] = @async outcome(julia("--threads=1", "--compile=min", script(name)))
    end
    yield()
end
