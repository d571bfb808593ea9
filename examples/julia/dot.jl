# A dot product: each block reduces its share in shared memory, and the host adds up the shares.
using Kerna

const N = 1 << 22
const BLOCKS = 256
const THREADS = 256

file = Kerna.info(device()).backend == :cuda ? "dot.cu" : "dot.cl"
partial_dots = CuModule(joinpath(@__DIR__, "..", "gallery", "kernels", file))["partial_dots"]

a, b = rand(Float32, N), rand(Float32, N)
ga, gb = CuArray(a), CuArray(b)
partial = Kerna.fill(NaN32, BLOCKS)

shmem = THREADS * sizeof(Float32)
run_kernel() = partial_dots(ga, gb, partial, N; blocks = BLOCKS, threads = THREADS, shmem)
run_kernel()  # The first launch pays for compiling.
seconds = elapsed(run_kernel)

result = sum(Float64, Array(partial))
expected = sum(Float64.(a) .* b)
isapprox(result, expected; rtol = 1e-5) || error("the device gave $result, not $expected")
println("dot product of $N floats on $(name(device())): $(round(1000seconds; digits = 3)) ms")
