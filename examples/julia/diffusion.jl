# Heat spreads through a plate, in Julia alone: once by broadcasts over views, and once by a kernel.
using Kerna

const SIDE = Kerna.info(device()).is_cpu ? 256 : 2048
const STEPS = 100
const RATE = 0.2f0

function step_by_broadcast!(next, heat)
    inner, low, high = 2:SIDE-1, 1:SIDE-2, 3:SIDE
    @views next[inner, inner] .= heat[inner, inner] .+ RATE .* (
        heat[low, inner] .+ heat[high, inner] .+ heat[inner, low] .+ heat[inner, high] .-
        4 .* heat[inner, inner]
    )
end

function diffuse!(next, heat)
    i = (blockIdx().x - 1) * blockDim().x + threadIdx().x
    j = (blockIdx().y - 1) * blockDim().y + threadIdx().y
    if 1 < i < size(heat, 1) && 1 < j < size(heat, 2)
        around = heat[i-1, j] + heat[i+1, j] + heat[i, j-1] + heat[i, j+1]
        next[i, j] = heat[i, j] + RATE * (around - 4heat[i, j])
    end
    return
end

function step_by_kernel!(next, heat)
    threads = (32, 8)
    @cuda threads blocks=cld.(size(heat), threads) diffuse!(next, heat)
end

function simulate(step!, start)
    heat, next = copy(start), copy(start)
    for _ in 1:STEPS
        step!(next, heat)
        heat, next = next, heat
    end
    return heat
end

x = range(-1f0, 1f0; length = SIDE)
start = CuArray{Float32}(undef, SIDE, SIDE)
start .= ifelse.(hypot.(x, x') .< 0.05f0, 100f0, 0f0)
expected = simulate(step_by_broadcast!, Array(start))  # The same code runs on the host.

for (way, step!) in ("broadcasts" => step_by_broadcast!, "a kernel" => step_by_kernel!)
    heat = simulate(step!, start)  # The first run pays for compiling.
    Array(heat) == expected || error("$way gave another result than the host")
    sum(heat) ≈ sum(start) || error("$way lost heat")
    seconds = Kerna.@elapsed simulate(step!, start)
    println("$STEPS steps of $SIDE × $SIDE by $way on $(name(device())): ",
            "$(round(1000seconds; digits = 1)) ms, and the hottest point is at $(maximum(heat))")
end
