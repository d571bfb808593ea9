# Code that must be compiled as a user's is.
module Compiled

using Kerna

function launch_allocations(f, args, stream)
    return @allocated begin
        launch(f, 1, 1, args)
        launch(f, (1, 1), (1, 1), args; stream, shmem_bytes = 0)
        launch_threads(f, 1, args; block = 1)
        f(args...; threads = 1, stream)
    end
end

scale!(y, factor) = (y[threadIdx().x] *= factor; nothing)

function julia_allocations(y, x, a)
    return @allocated begin
        y .= a .* x .+ y
        @cuda threads=2 scale!(y, a)
    end
end

@noinline function keep_host_view!(kept, form, values)
    push!(kept, form(host_view(CuArray(values; memory = :pinned))))
    return nothing
end

function drop_arrays(count, bytes; options...)
    peak = 0
    for _ in 1:count
        CuArray{UInt8}(undef, bytes; options...)
        memory = Kerna.memory_info()
        peak = max(peak, memory.used_bytes + memory.pinned_bytes)
    end
    return peak
end

"""Whether launches on temporaries, and uploads from them, all give the right sums."""
function add_temporaries(add, rounds)
    stream = CuStream()
    return all(1:rounds) do _
        a, b = rand(Float32, 64), rand(Float32, 64)
        gb, gc = CuArray{Float32}(undef, 64), Kerna.fill(NaN32, 64)
        copyto!(gb, CuArray(b; memory = :pinned); stream)
        launch(add, 1, 64, (CuArray(a), gb, gc, 64); stream)
        Array(gc) == a + b
    end
end

"""Whether each failure is reported with its own message, across changes of thread."""
function errors_stay_apart(md, name)
    return all(1:200) do _
        yield()
        try
            md[name]
            false
        catch error
            occursin("\"$name\"", error.message)
        end
    end
end

end
