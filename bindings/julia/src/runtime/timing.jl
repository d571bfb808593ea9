# Macros that have the names of Base's, and take the device into account.

"""
    Kerna.@sync expression

Gives the expression's value, once all the work of this task's context has ended.
"""
macro sync(expression)
    return :(value = $(esc(expression)); synchronize(); value)
end

"""
    Kerna.@elapsed expression

The device's seconds for the work that the expression gives the default stream. It waits for that.
"""
macro elapsed(expression)
    return :(start = CuEvent(); $(esc(expression)); elapsed(start, CuEvent()))
end

"""
    Kerna.@time expression

Like Base's, but from the end of the context's earlier work to the end of the expression's.
"""
macro time(expression)
    return :(synchronize(); Base.@time @sync $(esc(expression)))
end

"""
    Kerna.@timed expression

Like Base's, and waits as [`@time`](@ref) does.
"""
macro timed(expression)
    return :(synchronize(); Base.@timed @sync $(esc(expression)))
end

"""
    Kerna.@allocated expression

By how many bytes the expression adds to the device memory in use, with the collector off.
"""
macro allocated(expression)
    return quote
        without_collections() do
            before = memory_info().used_bytes
            $(esc(expression))
            memory_info().used_bytes - before
        end
    end
end
