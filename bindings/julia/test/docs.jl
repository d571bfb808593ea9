pages = filter(isfile, [joinpath(ROOT, "README.md"), joinpath(ROOT, "docs", "julia.md")])
if isempty(pages)
    skip("the package is apart from the project's docs")
else
    union!(pages, filter(endswith(".md"), readdir(joinpath(ROOT, "docs"); join = true)))
end

@testset "the Julia blocks of $(relpath(page, ROOT)) run" for page in pages
    blocks = [match[1] for match in eachmatch(r"^```julia\n(.*?)^```"ms, read(page, String))]
    isempty(blocks) && continue
    # A task of its own starts with no context selected, as a program does.
    program = @task cd(() -> include_string(Module(), join(blocks), page), ROOT)
    redirect_stdout(() -> wait(schedule(program)), devnull)
    @test !istaskfailed(program)
end
