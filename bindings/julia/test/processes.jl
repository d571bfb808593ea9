function output_of(name)
    result = fetch(processes[name])
    @test (name, result.code, result.err) == (name, 0, "")
    return result.out
end

@testset "cmake --install and Pkg.develop give a package that finds its library" begin
    build = dirname(dirname(LIBRARY))
    if !isfile(joinpath(build, "cmake_install.cmake"))
        skip("$LIBRARY is not in a build tree, so there is nothing to install")
    else
        folder = mktempdir()
        prefix, depot = joinpath(folder, "données 测试"), joinpath(folder, "depot")
        @test outcome(`cmake --install $build --prefix $prefix`).code == 0
        # With a registry present, Pkg does not try to download one.
        write(joinpath(mkpath(joinpath(depot, "registries", "Empty")), "Registry.toml"),
              "name = \"Empty\"\nuuid = \"$(Base.UUID(1))\"\n[packages]\n")
        program = """
            using Pkg
            Pkg.develop(path = ARGS[1])
            include(ARGS[2])
            println(realpath(Kerna.CAPI.library_path()))
            """
        command = julia(
            "-O0", "--compile=min", "--pkgimages=$(VERSION >= v"1.11" ? "existing" : "no")",
            "--project=$folder", "-e", program, joinpath(prefix, "share/kerna/julia/Kerna"),
            joinpath(ROOT, "examples", "julia", "vadd.jl");
            KERNA_LIBRARY = nothing, JULIA_LOAD_PATH = nothing, LD_LIBRARY_PATH = nothing,
            JULIA_DEPOT_PATH = join([depot; DEPOT_PATH], ":"), JULIA_PKG_OFFLINE = "true",
            JULIA_PKG_SERVER = "",
        )
        result = outcome(Cmd(command; dir = folder))
        result.code == 0 || print(result.err)
        @test result.code == 0
        @test occursin("c = a + b", result.out)
        @test occursin(realpath(prefix), result.out)
    end
end

@testset "$dev spares Julia's signals, and exit is clean with all alive" for dev in devices()
    @test output_of("busy_start $(Kerna.info(dev).id)") == """
        Float32[2.0, 4.0, 6.0]
        handlers kept: true
        """
end

@testset "Ctrl-C gets through waits and long calls on $threads threads" for threads in (1, 4)
    @test output_of("interrupts $threads") == """
        tasks ran during a compile: true
        synchronize: true
        download: true
        afterwards: Int32[7]
        long call: true
        the next one: 1
        """
end

@testset "a missing library or driver is an error that says what to install" begin
    @test occursin(
        r"/nowhere/libkerna.so.*set KERNA_LIBRARY.*OpenCL devices: 0\n.*install"is,
        output_of("missing_parts"),
    )
end

@testset "an OpenCL buffer is not mistaken for an address" begin
    @test occursin(r"no address.*cannot reach.*Int32\[1, 2, 3\]"s, output_of("buffers"))
end

@testset "an array is copied between any two devices, in any layout" begin
    @test output_of("two_devices") == "true true\n"
end
