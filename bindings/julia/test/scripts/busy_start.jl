# Starts a driver and compiles while the other threads collect garbage, then exits with all alive.
using Kerna

function handler(signal)
    action = zeros(UInt, 32)
    @ccall sigaction(signal::Cint, C_NULL::Ptr{Cvoid}, action::Ptr{UInt})::Cint
    return action[1]
end

const SIGFPE = 8  # PoCL needs its own.
handlers() = handler.(setdiff(1:31, SIGFPE))

function churn(rounds, stop)
    while !stop[]
        foreach(_ -> Ref(zeros(1000)), 1:1000)
        GC.gc(false)
        Threads.atomic_add!(rounds, 1)
        sleep(0.01)
    end
end

before = handlers()
rounds, stop = Threads.Atomic{Int}(0), Threads.Atomic{Bool}(false)
churners = [Threads.@spawn churn(rounds, stop) for _ in 1:3]
timedwait(() -> rounds[] > 0, 60)

ctx = create_context(CuDevice())
extension = Kerna.info(device()).backend == :cuda ? "cu" : "cl"
md = CuModule(joinpath(@__DIR__, "..", "kernels.$extension"); cache = false)
stream = CuStream()
a = CuArray(Float32[1, 2, 3])
launch(md["add"], 1, 64, (a, a, a, 3); stream)
println(Array(a))

started = rounds[]
timedwait(() -> rounds[] > started + 6, 60)
stop[] = true
foreach(wait, churners)
println("handlers kept: ", handlers() == before)
launch(md["add"], 1, 64, (a, a, a, 3); stream)
