# Printing from a device. The text appears by the time that the host has waited for the kernel.

"""The pieces of the arguments, so that an interpolated string is never put together."""
function printed_pieces(arguments)
    return [esc(piece) for argument in arguments
            for piece in (Meta.isexpr(argument, :string) ? argument.args : (argument,))]
end

"""
    @cuprint(values...)

In a kernel, prints numbers, tuples, structs and constant strings, which may interpolate values.
Floats are printed as by `%f`.
"""
macro cuprint(arguments...)
    return :(Compiler.print_values($(printed_pieces(arguments)...)))
end

"""
    @cuprintln(values...)

Like [`@cuprint`](@ref), and ends the line.
"""
macro cuprintln(arguments...)
    return :(Compiler.print_values($(printed_pieces(arguments)...), "\n"))
end

"""
    @cuprintf(format, values...)

In a kernel, prints as C does. Each conversion is checked against its value, and takes any width of
number, so `%d` also serves an `Int64`.
"""
macro cuprintf(format, values...)
    return :(Compiler.print_formatted($(esc(format)), $(map(esc, values)...)))
end

"""
    @cushow(expression)

In a kernel, prints an expression and its value, and gives the value.
"""
macro cushow(expressions...)
    steps = map(expressions) do expression
        :(value = $(esc(expression)); Compiler.print_values($("$expression = "), value, "\n"); value)
    end
    return Base.remove_linenums!(Expr(:block, steps...))
end

"""
    @cuassert condition [message]

Base's `@assert`, which works in kernels too.
"""
macro cuassert(arguments...)
    return esc(Expr(:macrocall, GlobalRef(Base, Symbol("@assert")), __source__, arguments...))
end
