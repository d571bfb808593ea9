add = kernels()["add"]

@testset "pinned arrays go up and down on a stream" begin
    values = rand(Float32, 1000)
    up, down = CuArray(values; memory = :pinned), Kerna.fill(NaN32, 1000; memory = :pinned)
    a, stream = poisoned(1000), CuStream()
    copyto!(a, up; stream)
    launch(add, 16, 64, (a, a, a, 1000); stream)
    copyto!(down, a; stream)
    @test host_view(down) == 2values
    @test_throws "dense" host_view(view(down, 1:2:9))
end

@testset "a kernel takes $memory memory, which the host sees" for memory in (:pinned, :managed)
    if memory == :managed && status_of(() -> Kerna.zeros(1; memory)) == KERNA_ERROR_UNSUPPORTED
        @test !has_addresses()
        continue
    end
    a = Kerna.zeros(3; memory)
    host_view(a) .= 1:3
    launch(add, 1, 64, (a, a, a, 3))
    @test host_view(a) == [2, 4, 6]
end

@testset "while a kernel runs, waiting tasks hold up neither the collector nor each other" begin
    if has_addresses()
        flag, out = Kerna.zeros(Int32, 1; memory = :pinned), Kerna.zeros(Int32, 1)
        on_host, gate = host_view(flag), kernels()["gate"]
        first, second, third, fourth = CuStream(), CuStream(), CuStream(), CuStream()
        GC.gc()  # Unloading a module can wait for the device.
        launch(gate, 1, 1, (flag, out, is_cuda() ? 3 * 10^7 : 10^11); stream = first)
        event = CuEvent(first)
        wait_for(second, event)
        wait_for(third, first)
        Kerna.use_on(out, fourth)
        waiting = [
            @async(synchronize(second)), Threads.@spawn(synchronize(event)), @async(Array(out)),
        ]
        sleep(0.05)
        GC.gc(false)
        @test !any(isready, (context(), first, second, third, fourth, event, out))
        @test status_of(() -> synchronize(out; timeout = 0.01)) == KERNA_ERROR_TIMEOUT
        @test_throws "NaN" synchronize(out; timeout = NaN)
        @test !any(istaskdone, waiting)
        on_host[1] = 7
        @test fetch.(waiting) == [nothing, nothing, [7]]
        synchronize(; timeout = 60)
        @test all(isready, (context(), first, second, third, fourth, event, out))
    else
        skip("on $(device()), a running kernel need not see what the host writes")
    end
end

@testset "events time the work between them" begin
    a = poisoned(1 << 20)
    @test 0 < elapsed(() -> fill!(a, 1)) < 60
    stream = CuStream()
    start = CuEvent(stream)
    fill!(a, 2; stream)
    @test 0 < elapsed(start, CuEvent(stream)) < 60
end

@testset "another library's stream can be adopted" begin
    theirs = CuStream()
    GC.@preserve theirs begin
        adopted = unsafe_wrap(CuStream, Kerna.native(theirs))
        @test Kerna.native(adopted) == Kerna.native(theirs)
        @test Array(fill!(poisoned(2), 5; stream = adopted)) == [5, 5]
        synchronize(adopted)
        free(adopted)
        GC.gc()
    end
end

@testset "a graph runs when replayed, and keeps what it uses" begin
    total, step, stream = Kerna.zeros(3), CuArray(Float32[1, 2, 3]), CuStream()
    graph = capture(stream) do
        launch(add, 1, 64, (total, step, total, 3); stream)
    end
    free(step)
    Kerna.fill(NaN32, 3)
    @test Array(total) == [0, 0, 0]
    launch(graph)
    launch(graph; stream)
    @test Array(total) == [2, 4, 6]
end

@testset "a recorded launch takes new arguments" begin
    total, step = Kerna.zeros(3), CuArray(Float32[1, 2, 3])
    graph = capture(() -> launch(add, 1, 64, (total, step, total, 3)))
    launch(graph)
    other = CuArray(Float32[10, 20, 30])
    change() = launch(add, 1, 64, (total, other, total, 2))
    @test status_of(() -> Kerna.update!(change, graph; index = 2)) == KERNA_ERROR_INDEX
    launch(Kerna.update!(change, graph))
    @test Array(total) == [11, 22, 3]
end

@testset "an error while recording ends the recording" begin
    a = Kerna.zeros(3)
    @test status_of(() -> capture(() -> Array(fill!(a, 1)))) == KERNA_ERROR_STATE
    @test Array(a) == [0, 0, 0]
    launch(capture(() -> fill!(a, 2)))
    @test Array(a) == [2, 2, 2]
end

@testset "a freed stream is not taken for the default one" begin
    stream = CuStream()
    free(stream)
    a = poisoned(1)
    @test status_of(() -> launch(add, 1, 64, (a, a, a, 1); stream)) == KERNA_ERROR_HANDLE
    @test status_of(() -> fill!(a, 1; stream)) == KERNA_ERROR_HANDLE
end
