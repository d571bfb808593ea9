# This comes before the rest of the package, whose own uses of Base's macro pass through it.

"""
    Kerna.@atomic a[i] += value
    Kerna.@atomic a[i] = max(a[i], value)

In a kernel, updates an element in one step, and gives its old value. Any operator or expression of
`a[i]` will do, for numbers of 32 and 64 bits, and in CUDA C of 16. On all but an element, this is
Base's `@atomic`.
"""
macro atomic(arguments...)
    update = arguments[end]
    if !(length(arguments) == 1 && update isa Expr && length(update.args) == 2 &&
         endswith(String(update.head), '=') && Meta.isexpr(update.args[1], :ref))
        return esc(Expr(:macrocall, GlobalRef(Base, Symbol("@atomic")), __source__, arguments...))
    end
    element, value = update.args
    @gensym array old
    indexed = Base.replace_ref_begin_end!(Expr(:ref, array, deepcopy(element.args[2:end])...))
    at = quote
        let $array = $(element.args[1])
            $(rewritten(part -> Meta.isexpr(part, :ref) && part.args[1] === array ?
                                Expr(:call, address, part.args...) : nothing, indexed))
        end
    end
    with_old = rewritten(part -> part == element ? old : nothing, value)
    call = if update.head !== :(=)
        :($atomic_modify!($(Symbol(chop(String(update.head)))), $at, $value))
    elseif with_old == value
        :($atomic_xchg!($at, $value))
    elseif Meta.isexpr(value, :call, 3) && with_old.args[2] === old && with_old.args[3] == value.args[3]
        :($atomic_modify!($(value.args[1]), $at, $(value.args[3])))
    else
        :($atomic_update!($old -> $with_old, $at))
    end
    return esc(Base.remove_linenums!(call))
end

"""An expression with each part replaced for which `replacement` gives something."""
function rewritten(replacement::Function, @nospecialize(part))
    found = replacement(part)
    (found === nothing && part isa Expr) || return something(found, Some(part))
    return Expr(part.head, Any[rewritten(replacement, inner) for inner in part.args]...)
end
