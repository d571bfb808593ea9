@testset "constants and layouts are the C compiler's" begin
    claims = String[]
    for name in names(CAPI)
        value = getfield(CAPI, name)
        value isa Integer && push!(claims, "$name == $value")
        (value isa DataType && parentmodule(value) == CAPI && isbitstype(value)) || continue
        fieldcount(value) > 0 && push!(claims, "sizeof($name) == $(sizeof(value))")
        for (index, field) in enumerate(rstrip.(String.(collect(fieldnames(value))), '_'))
            push!(claims, "offsetof($name, $field) == $(fieldoffset(value, index))")
            push!(claims, "sizeof((($name*)0)->$field) == $(sizeof(fieldtype(value, index)))")
        end
    end
    @test "offsetof(kerna_arg, bits) == 8" in claims
    if Sys.which("cc") === nothing || !isdir(joinpath(ROOT, "include"))
        skip("there is no C compiler or no kerna.h to hold the layouts against")
    else
        source = tempname() * ".c"
        assertions = ["_Static_assert($claim, \"$claim\");" for claim in claims]
        write(source, join(["#include <kerna/kerna.h>"; "#include <stddef.h>"; assertions], "\n"))
        result = outcome(`cc -fsyntax-only -I $(joinpath(ROOT, "include")) $source`)
        @test (result.code, result.err) == (0, "")
    end
end

@testset "the package calls every C function that Julia has a use for" begin
    files = [joinpath(folder, file) for (folder, _, files) in walkdir(joinpath(PACKAGE, "src"))
             for file in files if file != "capi.jl"]
    source = join(read.(files, String))
    unused = filter(names(CAPI)) do name
        getfield(CAPI, name) isa Function && !contains(source, Regex("\\b$name\\b"))
    end
    # A macro names the releases, waits go by their forms with a timeout, and Julia knows the rest.
    needless = r"_(release|synchronize|upload|to_host|get_device|version)$|_(status|dtype|last)_"
    filter!(!contains(r"_blas_(matmul|gemv|dot|axpy)$") ∘ String, unused)  # forms of gemm and axpby
    filter!(!contains(r"_texture_(copy|read)$") ∘ String, unused)  # and of the copies of a box
    for_pickles = ["kerna_module_get_file", "kerna_module_retain"]
    @test filter(!contains(needless), String.(unused)) == for_pickles
end

@testset "the package has the library's version" begin
    @test pkgversion(Kerna) == VersionNumber(kerna_version())
end

@testset "no two methods are ambiguous, and every public name is documented" begin
    @test isempty(detect_ambiguities(Kerna; recursive = true))
    documented = [binding.var for m in (Kerna, CAPI, Kerna.Compiler) for binding in keys(Docs.meta(m))]
    @test isempty(setdiff([names(Kerna); Kerna.PREFIXED...], documented))
end
