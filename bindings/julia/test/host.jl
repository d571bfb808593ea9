@testset "files, bytes and code are linked" begin
    mark, start = is_cuda() ? ("__device__", "__global__ void run(") : ("", "__kernel void run(__global")
    path = joinpath(mktempdir(), is_cuda() ? "a.cu" : "a.cl")
    write(path, "$mark int more(int x); $start int* x) { *x = more(*x); }")
    called = codeunits("$mark int more(int x) { return x + STEP; }")
    md = Kerna.link([path, called]; language = is_cuda() ? :cuda : :opencl, defines = (STEP = 5,))
    x = CuArray(Int32[2])
    launch(md["run"], 1, 1, (x,))
    @test Array(x) == [7]
    @test_throws r"more.* is undefined" Kerna.link([path])
    code = Kerna.load_code(joinpath(ROOT, "ptx", "vadd.ptx"))
    @test_throws "vadd is defined twice" Kerna.link((code, code))
    @test_throws "not a Int64" Kerna.link([1])
end

@testset "a callback works on pinned memory between a stream's copies" begin
    host, stream = rand(Float32, 5, 7), CuStream()
    expected = 2 .* host
    pinned, out = Kerna.pin(host), poisoned(5, 7)
    launch(pinned; stream) do view
        GC.gc(false)
        view .*= 2
    end
    copyto!(out, pinned; stream = CuStream())
    @test Array(out) == expected == host

    calls = Threads.Atomic{Int}(0)
    graph = capture(() -> launch(() -> Threads.atomic_add!(calls, 1); stream), stream)
    GC.gc(false)
    foreach(_ -> launch(graph; stream), 1:3)
    synchronize(stream)
    @test calls[] == 3

    launch(() -> error("no luck"))
    @test_throws "no luck" synchronize()
    launch(() -> Array(out))
    @test_throws "cannot use a device" synchronize()
    foreach(free, (graph, pinned))
    Kerna.reclaim()
    @test isempty(Kerna.kept)
end

@testset "a managed array is prefetched" begin
    a = CuArray([1, 2, 3]; memory = :managed)
    if :prefetch in Kerna.info(device()).features
        @test Array(Kerna.prefetch(Kerna.prefetch(a); to = :host)) == [1, 2, 3]
    end
    @test_throws "managed" Kerna.prefetch(CuArray([1]))
end

@testset "an IPC handle gives the same memory, with its type and layout" begin
    if :ipc in Kerna.info(device()).features
        host = rand(Float32, 3, 4)
        a, records = CuArray(host), CuArray([Particle(1, 2, (3, 4, 5))])
        shared = Kerna.from_ipc_handle(Kerna.ipc_handle(transpose(a)))
        @test shared isa CuMatrix{Float32} && Array(shared) == transpose(host)
        fill!(shared, 2)
        @test all(==(2), Array(a))
        @test Array(Kerna.from_ipc_handle(Particle, Kerna.ipc_handle(records))) == Array(records)
        @test_throws "records of 32 bytes" Kerna.from_ipc_handle(Kerna.ipc_handle(records))
        @test_throws "holds Float32" Kerna.from_ipc_handle(Int32, Kerna.ipc_handle(a))
    else
        @test_throws "another process" Kerna.ipc_handle(CuArray([1]))
    end
    @test_throws "512 bytes" Kerna.from_ipc_handle(UInt8[1])
end

@testset "a texture is read back, from a copy or from its array" begin
    host = rand(UInt8, 32, 3)
    a = CuArray(host)
    copied = CuTexture(a; storage = :writable, as_fractions = true, filter = :linear)
    viewing = CuTexture(vec(a); storage = :view)
    fill!(a, 7)
    @test Array(copyto!(Kerna.zeros(UInt8, 96), viewing)) == fill(7, 96)
    @test Array(copyto!(a, copied)) == host
    @test_throws DimensionMismatch copyto!(a, viewing)

    layers = CuTexture{UInt8}(undef, (32, 3); layered = true, edge = (:border,), border = 9)
    copyto!(copyto!(layers, a), Kerna.zeros(UInt8, 2, 1); at = (4, 2))
    sharing = CuTexture(layers; as_fractions = true)
    box = copyto!(Kerna.zeros(UInt8, 3, 1), sharing; at = (5, 2))
    @test Array(box) == [0; host[6:7, 2:2]]
    @test_throws DimensionMismatch copyto!(box, layers; at = (1,))
end
