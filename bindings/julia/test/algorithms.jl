@testset "the library's indexing counts from 1, by columns" begin
    x = rand(Float32, 4, 5)
    gx, rows, columns = CuArray(x), [4, 1, 4], Int32[2, 5]
    I, J = CuArray(rows), CuArray(reshape(columns, 1, :))
    @test Array(Kerna.gather(gx, I, J)) == x[rows, columns]
    @test Array(Kerna.gather(gx, I; dim = 2)) == x[:, rows]

    values = rand(Float32, 3, 2)
    x[rows, columns] = values
    @test Array(Kerna.scatter!(gx, CuArray(values), I, J)) == x

    mask = x .> 0.5f0
    gmask = CuArray(Array(mask))
    @test Array(Kerna.select_where(gx, gmask)) == x[mask]
    @test Array(Kerna.find_true(gmask)) == findall(vec(mask))
    @test vec(reinterpret(CartesianIndex{2}, Array(Kerna.find_coordinates(gmask)))) == findall(mask)
    x[mask] = 1:count(mask)
    @test Array(Kerna.scatter!(gx, CuArray(Float32.(1:count(mask))), gmask)) == x

    Kerna.gather(gx, CuArray([0]))
    @test_throws "index 0 is out of range" synchronize()
end

@testset "the library sorts as isless does" begin
    x = rand(Float32[0, -0.0, NaN, -Inf, 1, 2], 50)
    gx, order = CuArray(x), CuArray{Int}(undef, 50)
    for rev in (false, true)
        sorted = similar(gx)
        Kerna.sort_into!(sorted, order, gx; rev)
        @test isequal(Array(sorted), sort(x; rev))
        @test Array(order) == sortperm(x; rev)
        wanted = searchsortedfirst.(Ref(sort(x; rev)), x; rev)
        @test Array(Kerna.search_sorted(sorted, gx; rev)) == wanted
    end
    totals = Kerna.histogram!(CuArray{Int}(undef, 2), gx, CuArray(Float32[0, 1, 2]))
    @test Array(totals) == [count(iszero, x), count(>=(1), x)]
end

@testset "random numbers fill an array by columns" begin
    matrix = Kerna.normal!(Kerna.RandomSource(1), CuArray{Float32}(undef, 3, 4))
    source = Kerna.RandomSource(1)
    @test vec(Array(matrix)) == Array(Kerna.normal!(source, CuArray{Float32}(undef, 12)))
    @test all(x -> 2 <= x < 3, Array(Kerna.uniform!(source, matrix, 2, 3)))
    @test Set(Array(Kerna.integers!(source, CuArray{Int}(undef, 200), -1, 1))) == Set(-1:1)
    @test source.draw == 3
end
