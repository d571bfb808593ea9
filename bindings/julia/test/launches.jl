add, store = kernels()["add"], kernels()["store"]

@testset "a number takes its parameter's type, if it fits" begin
    out = Kerna.fill(NaN, 3)
    for (args, expected) in (
        (2.0, 7, 2^40) => [2, 7, 2^40],
        (0.5f0, Int32(-7), typemax(UInt64)) => [0.5, -7, 2.0^64],
        (1 // 4, big(3), Kerna.typed(5)) => [0.25, 3, 5],
    )
        launch(store, 1, 1, (out, args...))
        @test Array(out) == expected
    end
    @test_throws r"argument 3 \(n\)" launch(store, 1, 1, (out, 2.0, 2^40, 0))
    @test_throws r"argument 3 \(n\)" launch(store, 1, 1, (out, 2.0, 1.5, 0))
    @test_throws "argument 4 is $(big(2)^64)" launch(store, 1, 1, (out, 2.0, 1, big(2)^64))
end

@testset "a null pointer is $null" for null in (nothing, C_NULL, CuPtr())
    @test status_of(() -> (launch(store, 1, 1, (null, 2.0, 7, 0)); synchronize())) == KERNA_OK
end

@testset "a struct goes by value" begin
    out = Kerna.zeros(Particle, 1)
    launch(kernels()["store_particle"], 1, 1, (out, Int8(9), Particle(1, 2^40, (1, 2, 3))))
    @test Array(out) == [Particle(9, 2^40, (1, 2, 3))]
    @test_throws "argument 3" launch(kernels()["store_particle"], 1, 1, (out, Int8(9), (1f0, 2f0)))
end

@enum Charge::Int8 neutral

@testset "structs and tuples are compared field by field" begin
    take(value, array = Kerna.zeros(Particle, 1)) =
        launch(kernels()["store_particle"], 0, 1, (array, Int8(9), value))
    @test take((neutral, C_NULL, (1f0, 2f0im))) === nothing
    @test take(ntuple(_ -> 0x00, sizeof(Particle))) === nothing
    @test_throws r"id \(int64.*float64" take((Int8(1), 2.0, (1f0, 2f0, 3f0)))
    @test_throws "tag at byte 0" take((id = 2, tag = Int8(1), rest = 3, more = 4f0))
    wrong = Kerna.fill((Int8(1), 2, Int32.((1, 2, 3))), 1025)
    aligned = view(wrong, 1025:1025)  # as a view of an OpenCL buffer must be
    @test_throws r"argument 1.*velocity" take(Particle(1, 2, (1, 2, 3)), aligned)
    @test_throws "int16" launch(add, 1, 1, (CuArray(Rational{Int16}[1]), nothing, nothing, 0))
end

@testset "a transposed matrix is no plain pointer" begin
    host = rand(Float32, 2, 3)
    a, zero, c = CuArray(host), Kerna.zeros(6), poisoned(3, 2)
    for turned in (a', transpose(a), reinterpret(Float32, a'), view(a', :, :))
        @test_throws r"argument 1 is a transposed.*copy" launch(add, 1, 64, (turned, zero, c, 6))
    end
    @test_throws "argument 3 is a transposed" launch(add, 1, 64, (a, zero, c', 6))
    @test_throws "transposed view" launch(add, 1, 64, (PermutedDimsArray(a, (2, 1)), zero, c, 6))
    @test all(isnan, Array(c))
    for (given, seen) in (
        copy(a') => host', a'' => host, reshape(a, 1, 6)' => host, unchecked(a') => host
    )
        launch(add, 1, 64, (given, zero, c, 6))
        @test vec(Array(c)) == vec(seen)
    end

    head = takes_cuda_c() ? "__global__ void k(" : "__kernel void k(__global "
    md = Kerna.compile(head * "char* a, long at, long m, long n, long down, long across) {}")
    @test launch(CuFunction(md, "k", "float a[:, :]"), 0, 1, (a',)) === nothing
end

@testset "a wrong launch is refused before it runs, and the next one works" begin
    a, c = CuArray(Float32[1, 2, 3]), poisoned(3)
    freed, strided = poisoned(3), view(poisoned(6), 1:2:5)
    free(freed)
    for (args, message) in (
        (CuArray([1.0, 2, 3]), a, c, 3) => r"float32.*float64",
        (a, a) => r"4.*2|2.*4",
        (a, 1, c, 3) => "argument 2",
        (a, a, c, a) => "argument 4",
        (strided, a, c, 3) => "unchecked",
        (freed, a, c, 3) => "argument 1",
        (Float32[1, 2, 3], a, c, 3) => r"argument 1 .*CuArray\(x\)",
        (a, a, c, "3") => "argument 4 is a String",
        (Ptr{Float32}(8), a, c, 3) => "host pointer",
    )
        @test_throws message launch(add, 1, 64, args)
    end
    args = (a, a, c, 3)
    @test_throws "negative" launch(add, -1, 64, args)
    @test_throws "1 to 3" launch(add, (1, 1, 1, 1), 64, args)
    @test_throws "-8" launch(add, 1, 64, args; shmem_bytes = -8)
    @test_throws KernaError launch(add, 1, 2^20, args)
    @test all(isnan, Array(c))
    launch(add, 1, 64, (unchecked(reinterpret(Int32, a)), view(a, 1:2), c, 2))
    @test isequal(Array(c), [2, 4, NaN])
end

@testset "a declared signature checks PTX in full" begin
    if takes_cuda_c()
        md = CuModule(joinpath(ROOT, "ptx", "vadd.ptx"))
        vadd = CuFunction(md, "vadd", "const float* a, const float* b, float* c")
        @test_throws "float64" launch(vadd, 1, 1, (CuArray([1.0]), poisoned(1), poisoned(1)))
    else
        @test_throws KernaError CuFunction(kernels(), "add", "int n")
    end
end

@testset "x, y and z follow Julia's axes, in each way to launch" begin
    place = kernels()["place"]
    expected = [x + 100y + 10000z for x in 0:3, y in 0:5, z in 0:1]
    for run in (
        out -> launch(place, (2, 2, 2), (2, 3), (out,)),
        out -> place(out; blocks = (2, 2, 2), threads = (2, 3)),
        out -> launch_threads(place, size(out), (out,); block = (2, 3)),
        out -> launch_threads(place, size(out), (out,)),
    )
        out = Kerna.fill(Int32(-1), 4, 6, 2)
        run(out)
        @test Array(out) == expected
    end
    a = CuArray(ones(Float32, 67))
    @test_throws KernaError launch_threads(add, 67, (a, a, a, 67); block = 64)
    launch_threads(add, 67, (a, a, a, 67); block = 64, may_overshoot = true)
    @test Array(a) == fill(2, 67)
end

@testset "shared memory is sized at the launch" begin
    values = rand(Int32, 32)
    a = CuArray(values)
    launch(kernels()["reverse"], 1, 32, (a,); shmem_bytes = sizeof(values))
    @test Array(a) == reverse(values)
    if !takes_cuda_c()
        launch(kernels()["reverse"], 1, 32, (a, LocalMemory(Int32, 32)))
        @test Array(a) == values
    end
end

@testset "a module's variable is an array" begin
    if takes_cuda_c()
        weights, out = rand(Float32, 4), poisoned(4)
        copyto!(Kerna.variable(kernels(), "weights", Float32), weights)
        launch(kernels()["read_weights"], 1, 4, (out,))
        @test Array(out) == weights
    else
        @test_throws "__constant" Kerna.variable(kernels(), "weights", Float32)
    end
end

@testset "a texture's x is the first axis" begin
    function sample(texture, x, y)
        out = poisoned(1)
        launch(kernels()["sample"], 1, 1, (out, texture, x, y))
        return out[1]
    end
    texels = rand(Float32, 4, 3)
    texture = CuTexture(texels)
    @test sample(texture, 3.5, 1.5) == sample(texture, 9.0, 1.5) == texels[4, 2]
    @test sample(copyto!(texture, CuArray(2texels)), 0.5, 2.5) == 2texels[1, 3]
    @test sample(CuTexture(texels; edge = :border), 9.0, 1.5) == 0
    @test sample(CuTexture(texels; edge = :wrap, normalized = true), 1.125, 0.5) == texels[1, 2]
    blended = CuTexture(texels; filter = :linear)
    @test sample(blended, 1.0, 0.5) ≈ sum(texels[1:2, 1]) / 2 atol = 0.01
    colours = rand(Float32, 4, 2, 3)
    @test sample(CuTexture(colours; channels = 4), 1.5, 2.5) == colours[1, 2, 3]
    @test_throws DimensionMismatch copyto!(texture, poisoned(3, 4))
    @test_throws ":mirror" CuTexture(texels; edge = :repeat)
end

@testset "cudacall converts numbers to the types that it is given" begin
    a, out = CuArray(Float32[1, 2]), poisoned(2)
    types = Tuple{CuPtr{Cfloat},CuPtr{Cfloat},CuPtr{Cfloat},Cint}
    cudacall(kernels()["add"], types, a, a, out, 2.0; threads = 2)
    @test Array(out) == [2, 4]
    @test_throws "cannot point" cudacall(kernels()["add"], types, CuArray([1, 2]), a, out, 2)
end
