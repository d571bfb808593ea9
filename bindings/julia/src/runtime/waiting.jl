# Long calls must leave room for Ctrl-C and other tasks. (CAPI already does for the collector.)

"""How long one wait in the library may last, in nanoseconds, before Julia gets a turn."""
const WAIT_SLICE = 2_000_000

keep_waiting(status, attempts) = status == KERNA_ERROR_TIMEOUT && (yield(); true)

"""
Calls `f` with the collector off. While a driver loads, its own handler for SIGSEGV may be in place of
Julia's, and that signal is how a collection stops the other threads.
"""
function without_collections(f)
    was_enabled = GC.enable(false)
    try
        return f()
    finally
        GC.enable(was_enabled)
    end
end

# A compile cannot be cut into slices, so it runs on a thread outside Julia's pools, of which there
# may be just one. `@threadcall` would lose the error's message, and is not safe to interrupt.
# Julia never forgets a thread that it has met, so workers are kept for the next job.
struct Job
    work::Function
    outcome::Channel{Any}  # Gets `Some(result)`, or an exception.
end

const jobs = Channel{Job}(Inf)
const idle_workers = Threads.Atomic{Int}(0)
const POLL_SECONDS = 2e-4

function serve(::Ptr{Cvoid})
    for job in jobs
        result = try
            Some{Any}(invokelatest(job.work))
        catch error
            error
        end
        Threads.atomic_add!(idle_workers, 1)
        put!(job.outcome, result)
    end
    return C_NULL
end

function reserve_worker()
    while (idle = idle_workers[]) > 0
        Threads.atomic_cas!(idle_workers, idle, idle - 1) == idle && return
    end
    start = @cfunction(serve, Ptr{Cvoid}, (Ptr{Cvoid},))
    code = @ccall pthread_create(
        Ref{Culong}()::Ptr{Culong}, C_NULL::Ptr{Cvoid}, start::Ptr{Cvoid}, C_NULL::Ptr{Cvoid}
    )::Cint
    code == 0 || systemerror("starting a thread to compile on", code)
    return
end

"""Calls `f`. If the caller is interrupted, `f` runs on, and its result is dropped."""
function interruptibly(@nospecialize(f))
    outcome = Channel{Any}(1)
    job = Job(f, outcome)
    disable_sigint() do
        reserve_worker()
        put!(jobs, job)
    end
    try
        # With several threads, Ctrl-C does not always wake a task that sleeps in `wait`.
        while !isready(outcome)
            Libc.systemsleep(POLL_SECONDS)
            yield()
        end
    catch
        atexit(() -> wait(outcome))  # Exiting destroys the statics that a compiler is using.
        rethrow()
    end
    result = take!(outcome)
    return result isa Some ? something(result) : throw(result)
end
