# Arrays go between each two devices. PoCL is asked for two, so that there is a pair with no GPU.
using Kerna

ENV["POCL_DEVICES"] = "pthread basic"
host = rand(Float32, 4, 3)
pairs = [(from, to) for from in devices(), to in devices() if from != to]

function is_copied(from, to)
    a = device!(() -> CuArray(host), from)
    return device!(to) do
        b, c = CuArray(a'), Kerna.fill(NaN32, 4, 3)
        copyto!(view(c, 4:-1:1, :), a; stream = CuStream())
        device(b) == to && Array(b) == host' && Array(c) == host[4:-1:1, :] &&
            Array(CuArray{Float64}(a)) == host
    end
end

println(length(pairs) >= 2, " ", all(splat(is_copied), pairs))
