# Adds two matrices on the best device, in the words of the early CUDA.jl.
using Kerna

dev = CuDevice()  # CuDevice(0), unless KERNA_DEVICE names another.
ctx = create_context(dev)

md = CuModule(joinpath(@__DIR__, "..", "..", "ptx", "vadd.ptx"))
vadd = CuFunction(md, "vadd")

a = round.(rand(Float32, (3, 4)) * 100)
b = round.(rand(Float32, (3, 4)) * 100)
ga = CuArray(a)
gb = CuArray(b)
gc = CuArray(Float32, (3, 4))

launch(vadd, 12, 1, (ga, gb, gc))
c = to_host(gc)

free(ga)
free(gb)
free(gc)
unload(md)
destroy(ctx)

c == a + b || error("the device gave $c, not $(a + b)")
println("c = a + b on $(name(dev)):")
display(c)
