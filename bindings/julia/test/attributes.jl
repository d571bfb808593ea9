has(feature) = feature in Kerna.info(device()).features
shared_test(file) = CuModule(joinpath(ROOT, "tests/python/attributes", file))

@testset "attributes reach the launch" begin
    vadd = CuModule(joinpath(ROOT, "ptx", is_cuda() ? "vadd.cu" : "vadd.cl"))["vadd_n"]
    a, c, stream = CuArray(Float32[1, 2, 3]), Kerna.zeros(3), CuStream(priority = -1)
    @test Kerna.priority(stream) == (has(:priorities) ? -1 : 0)
    vadd(a, a, c, 3; stream, dependent = true, carveout = 0)
    @test_throws "not 101" vadd(a, a, c, 3; carveout = 101)
    @test_throws "at least 1 block" vadd(a, a, c, 3; cluster = 0)
    if has(:offset)
        launch_threads(vadd, 1, (a, a, c, 3); offset = 2)
        @test_throws "cannot have a cooperative launch" vadd(a, a, c, 3; cooperative = true)
        @test_throws "cannot have clusters" vadd(a, a, c, 3; blocks = 2, cluster = 2)
    end
    @test Array(c) == [2, 0, has(:offset) ? 6 : 0]
end

@testset "a kernel that synchronises its grid runs, if the grid fits" begin
    if has(:cooperative)
        f, values = shared_test("cooperative.cu")["in_a_callee"], Kerna.zeros(Int32, 5)
        most = Kerna.max_cooperative_blocks(f, 1)
        @test Kerna.info(f).is_cooperative
        @test_throws "at most $most blocks" f(values; blocks = most + 1)
        f(values; blocks = 4)
        @test Array(values)[5] == 4
    else
        skip("$(device()) has no cooperative launches")
    end
end

@testset "a tensor map's coordinates follow the array's axes" begin
    host = rand(Float32, 12, 5)
    @test_throws "multiple of 16" CuTensorMap(CuArray(host), (3, 2))
    @test_throws "each axis" CuTensorMap(CuArray(host), 4)
    if has(:tensor_maps)
        map, out = CuTensorMap(CuArray(host), (8, 2)), poisoned(8, 2)
        load = shared_test("tensor_maps.cu")["load_box"]
        load(map, 4, 1, sizeof(out), unchecked(out))
        @test Array(out) == host[5:12, 2:3]
        @test any(!iszero, Kerna.native(map))
    else
        @test_throws "has none" CuTensorMap(CuArray(host), (8, 2))
    end
end
