# While a profile is taken, each piece of compiled Julia runs between two events.

struct Span
    name::String
    size::String
    start::CuEvent
    stop::CuEvent
end

# Launches read the count, which is quicker than asking their task whether it takes a profile.
const open_profiles = Threads.Atomic{Int}(0)

task_spans() = get(task_local_storage(), :kerna_spans, nothing)::Union{Vector{Span},Nothing}

@inline function begin_span(stream::kerna_stream)
    return open_profiles[] == 0 || task_spans() === nothing ? nothing : CuEvent(stream)
end

@noinline function end_span(start::CuEvent, stream::kerna_stream, name::String, config = nothing)
    size = config === nothing ? "" : "$(prod(config.grid)) × $(prod(config.block)) threads"
    push!(task_spans()::Vector{Span}, Span(name, size, start, CuEvent(stream)))
    return nothing
end

"""
What [`@profile`](@ref) gives: the `seconds` in all, and the `rows` that it shows, each with a
`name`, a `note` and its `seconds`.
"""
struct Profile
    seconds::Float64
    rows::Vector{@NamedTuple{name::String, note::String, seconds::Float64}}
end

function Base.show(io::IO, ::MIME"text/plain", profile::Profile)
    microseconds(seconds) = lpad(round(1e6 * seconds; digits = 1), 12) * " µs  "
    print(io, microseconds(profile.seconds), "in all")
    for (; name, note, seconds) in profile.rows
        print(io, '\n', microseconds(seconds), name, isempty(note) ? "" : " ($note)")
    end
end

function profile(f; trace::Bool = false)
    spans = Span[]
    Threads.atomic_add!(open_profiles, 1)
    seconds = try
        nvtx_range(() -> (@timed task_local_storage(f, :kerna_spans, spans)).time, "Kerna.@profile")
    finally
        Threads.atomic_sub!(open_profiles, 1)
    end
    rows = [(; span.name, note = span.size, seconds = elapsed(span.start, span.stop)) for span in spans]
    trace && return Profile(seconds, rows)
    totals = map(unique(row.name for row in rows)) do name
        times = [row.seconds for row in rows if row.name == name]
        (; name, note = length(times) == 1 ? "once" : "$(length(times)) times", seconds = sum(times))
    end
    return Profile(seconds, sort!(totals; by = row -> row.seconds, rev = true))
end

"""
    Kerna.@profile [trace = true] expression

The device's time in each `@cuda` kernel, broadcast, reduction and scan that this task starts in the
expression: summed by name, or with `trace` one by one. Other work counts only in the total.
"""
macro profile(arguments...)
    settings = [Expr(:kw, setting.args[1], esc(setting.args[2])) for setting in arguments[1:end-1]]
    return :(profile(() -> $(esc(arguments[end])); $(settings...)))
end
