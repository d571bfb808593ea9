@testset "$T goes up and comes back" for T in (Bool, UInt8, Int64, Float16, ComplexF32)
    host = rand(T, 5)
    a = CuArray(host)
    @test a isa CuVector{T}
    @test Array(a) == host
    @test kerna_dtype_name(kerna_array_get_info(a).dtype) ==
          (T <: Complex ? "complex64" : lowercase(string(T)))
end

@testset "structs go up and come back, unless they hold references" begin
    host = [Particle(i, 2^40 + i, (i, 2i, 3i)) for i in 1:3]
    a = CuArray(host)
    @test Array(a) == host
    @test Array(fill!(a, host[2])) == fill(host[2], 3)
    @test_throws "not String" CuArray(["text"])
end

@testset "each constructor gives the type, size and values asked for" begin
    for a in (
        CuArray{Float32}(undef, 2, 3), CuMatrix{Float32}(undef, (2, 3)), CuArray(Float32, 2, 3),
    )
        @test (typeof(a), size(a), sizeof(a), strides(a)) == (CuMatrix{Float32}, (2, 3), 24, (1, 2))
    end
    @test Array(Kerna.zeros(2, 3)) == zeros(2, 3)
    @test Array(CuArray{Float32}(1:3))::Vector{Float32} == 1:3
    @test Array(CuMatrix(Float32[1 2])) == [1 2]
    @test Array{Int}(CuArray(Float32[1, 2]))::Vector{Int} == [1, 2]
    @test Array(CuArray(fill(7f0))) == fill(7f0)
    @test_throws InexactError CuArray{UInt8}([256])
    @test_throws InexactError fill!(Kerna.zeros(UInt8, 1), -1)
    @test_throws KernaError CuArray{Float32}(undef, -1)
    @test_throws KernaError CuArray{Float32}(undef, 2^40, 2^40)
    @test_throws ":pinned" CuArray{Float32}(undef, 1; memory = :locked)
end

@testset "an array with no elements keeps its size" for dims in ((0,), (3, 0))
    a = CuArray(zeros(Float32, dims))
    launch(kernels()["add"], 0, 64, (a, a, a, 0))
    @test size(Array(a)) == dims
    @test isempty(view(a, 1:0))
end

host = rand(Float32, 6, 5)

@testset "a host array of any layout is copied index by index" begin
    for source in (view(host, 5:-2:1, 2:4), host', view(host, [3, 1], :))
        @test Array(CuArray(source)) == source
    end
    target = fill(NaN32, 12, 5)
    copyto!(view(target, 12:-2:2, :), CuArray(host))
    @test target[12:-2:2, :] == host
    @test all(isnan, target[1:2:end, :])
end

@testset "indexing by $indices reads and writes what it does in an Array" for indices in (
    (2:4, :), (3, 5:-2:1), (7:12,), (2, 3), (17,), (CartesianIndex(6, 5),),
)
    a, expected = CuArray(host), copy(host)
    @test collect(a[indices...]) == collect(host[indices...])
    values = host[indices...] .+ 1
    a[indices...] = values
    expected[indices...] = values
    @test Array(a) == expected
end

@testset "an array is serialized as its values, and the driver's objects are refused" begin
    a, io = CuArray(host), IOBuffer()
    serialize(io, (a, (weights = a',), a))
    first, (; weights), again = deserialize(seekstart(io))
    @test first isa CuMatrix{Float32} && first === again
    @test (Array(first), Array(weights)) == (host, host')
    for object in (CuStream(), device())
        @test_throws "cannot be serialized" serialize(IOBuffer(), object)
    end
end

@testset "a view shares its parent's memory, and a copy does not" begin
    a = CuArray(host)
    part, copied, deep = view(a, 2:4, :), copy(a), deepcopy(a)
    @test part isa CuMatrix{Float32}
    @test part[5] == host[2:4, :][5]
    @test Array(part[2:5]) == host[2:4, :][2:5]
    part .= 0
    @test Array(a) == [i in 2:4 ? 0 : host[i, j] for i in 1:6, j in 1:5]
    free(a)
    @test iszero(Array(part))
    @test Array(copied) == Array(deep) == host
end

@testset "reshape, reinterpret and transpose agree with Base" begin
    a = CuArray(host)
    @test Array(reshape(a, 10, :)::CuMatrix) == reshape(host, 10, :)
    @test Array(reinterpret(UInt8, a)::CuMatrix) == reinterpret(UInt8, host)
    @test Array(a'::CuMatrix) == host'
    @test Array(permutedims(a, (2, 1))) == host'
    @test all(k -> Array(diag(a, k)) == diag(host, k), -2:2)
    @test_throws DimensionMismatch reshape(a, 7, 4)
end

@testset "a wrong index is refused" begin
    a = CuArray(host)
    @test_throws BoundsError a[7, 1]
    @test_throws BoundsError a[0]
    @test_throws BoundsError view(a, 1:7, :)
    @test_throws DimensionMismatch a[2:4, :] = host
end

@testset "copyto! counts elements as Base does" begin
    flat = poisoned(32)
    @test isequal(Array(copyto!(flat, host)), [vec(host); NaN; NaN])
    @test Array(copyto!(poisoned(5, 6), CuArray(host))) == reshape(host, 5, 6)
    @test Array(copyto!(poisoned(30), view(CuArray(host), 6:-1:1, :))) == vec(host[6:-1:1, :])
    @test Array(copyto!(poisoned(5, 6), host')) == host'
    @test copyto!(zeros(Float32, 4), 2, flat, 10, 2) == [0; host[10:11]; 0]
    @test_throws BoundsError copyto!(poisoned(29), host)
    @test_throws BoundsError copyto!(zeros(Float32, 29), CuArray(host))
end

@testset "a copy that is cut into pieces is whole" for piece_bytes in (50, 10)
    a, back = poisoned(6, 5), fill(NaN32, 6, 5)
    Kerna.transfer(kerna_array_write, a, host, nothing, piece_bytes)
    Kerna.transfer(kerna_array_read, a, back, nothing, piece_bytes)
    @test Array(a) == back == host
end

@testset "broadcasting assigns from the host and the device" begin
    a, column = poisoned(6, 5), host[:, 1]
    @test Array(a .= CuArray(column)) == repeat(column, 1, 5)
    @test Array(a .= host) == host
    @test_throws DimensionMismatch a .= CuArray(host')
    @test a == host
end

@testset "an array shows its device and its values" begin
    a = CuArray(Float32[1 2; 3 4])
    id = Kerna.info(device()).id
    @test repr("text/plain", a) == "$(summary(a)) on $id:\n 1.0  2.0\n 3.0  4.0"
    @test repr(a) == "CuArray(Float32[1.0 2.0; 3.0 4.0])"
    free(a)
    @test endswith(repr("text/plain", a), "freed")
end

@testset "an address can be wrapped, and passed to a kernel" begin
    if has_addresses()
        a, out = CuArray(Float32[1, 2, 3, 4]), poisoned(2)
        GC.@preserve a begin
            @test Kerna.native(view(a, 2:3)).address == UInt64(pointer(a)) + 4
            @test Array(unsafe_wrap(CuArray, pointer(a) + 4, 3)) == 2:4
            launch(kernels()["add"], 1, 64, (pointer(a), pointer(a) + 8, out, 2))
            @test Array(out) == [4, 6]
        end
    else
        @test_throws "no address" pointer(poisoned(1))
    end
end

@testset "a transposed array is copied to another shape, as Base copies it" begin
    host = rand(Float32, 3, 4)
    g = CuArray(host)
    @test copyto!(zeros(Float32, 20), g') == copyto!(zeros(Float32, 20), host')
    @test Array(copyto!(poisoned(2, 6)', g')) == copyto!(zeros(Float32, 2, 6)', host')
end
