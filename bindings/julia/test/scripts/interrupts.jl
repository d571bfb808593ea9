# As in the REPL: waits and compiles give way to Ctrl-C and to other tasks, and nothing is lost.
using Kerna

Base.exit_on_sigint(false)

function is_interrupted(f)
    # The delay lets `f` start waiting. Should it not have, the interrupt is still caught here.
    try
        run(`sh -c "sleep 0.5; kill -INT $(getpid())"`; wait = false)
        f()
        return false
    catch error
        return error isa InterruptException || rethrow()
    end
end

about = Kerna.info(device())
about.backend == :cuda || about.shares_host_memory || device!("cpu")
is_cuda = Kerna.info(device()).backend == :cuda

ticks = 0
timer = Timer(_ -> (global ticks += 1), 0.001; interval = 0.001)
md = CuModule(joinpath(@__DIR__, "..", is_cuda ? "kernels.cu" : "kernels.cl"); cache = false)
close(timer)
println("tasks ran during a compile: ", ticks > 1)

flag, out = Kerna.zeros(Int32, 1; memory = :pinned), Kerna.zeros(Int32, 1)
on_host, gate = host_view(flag), md["gate"]
synchronize()
Array(out)
launch(gate, 1, 1, (flag, out, is_cuda ? 10^8 : 10^12))
println("synchronize: ", is_interrupted(synchronize))
println("download: ", is_interrupted(() -> Array(out)))
on_host[1] = 7
println("afterwards: ", Array(out))

finish = Base.Event()
wait_long() = Kerna.interruptibly(() -> wait(finish))
notify(finish), wait_long(), reset(finish)
println("long call: ", is_interrupted(wait_long))
println("the next one: ", Kerna.interruptibly(() -> 1))
notify(finish)
