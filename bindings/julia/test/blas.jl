a, b, x, y = rand(Float32, 4, 3), rand(Float32, 3, 5), rand(Float32, 3), rand(Float32, 4)
ga, gb, gx, gy = CuArray(a), CuArray(b), CuArray(x), CuArray(y)

@testset "matrices multiply in any layout" begin
    @test (ga * gb)::CuMatrix ≈ a * b
    @test Array(gb' * ga') ≈ b' * a'
    rows = view(ga, 2:3, :)
    @test Array(mul!(poisoned(2, 5), rows, gb; stream = CuStream())) ≈ a[2:3, :] * b
    @test Array(mul!(Kerna.fill(1f0, 4, 5), ga, gb, 2, 3)) ≈ 2a * b .+ 3
end

@testset "gemv, dot and axpy agree with LinearAlgebra's" begin
    @test Array(ga * gx) ≈ a * x
    @test Array(mul!(copy(gy), ga, gx, 2, 3)) ≈ 2a * x + 3y
    @test dot(gx, gx)::Float32 ≈ gx' * gx ≈ dot(x, x)
    @test dot(ga, ga) ≈ dot(a, a)
    @test Array(axpy!(2, gx, copy(gx))) ≈ 3x
end

@testset "wrong shapes and host arrays are refused" begin
    @test_throws r"4\D+3.*4\D+3" ga * ga
    @test_throws "on the host" ga * b
end

@testset "complex products conjugate as LinearAlgebra's do" begin
    z, w = rand(ComplexF32, 4, 3), rand(ComplexF32, 4)
    gz, gw = CuArray(z), CuArray(w)
    @test Array(gz' * gz) ≈ z' * z
    @test Array(gz * gz') ≈ z * z'
    @test Array(gz' * gw) ≈ z' * w
    @test Array(mul!(CuArray(z'z), transpose(gz), gz, 2im, 3)) ≈ 2im * transpose(z) * z + 3z'z
    @test dot(gw, view(gz, :, 1)) ≈ dot(w, z[:, 1])
    @test Array(axpby!(im, gw, 2, copy(gw))) ≈ (2 + im) * w
end

@testset "a batch lies along the last dimension" begin
    stack = rand(Float32, 3, 5, 2)
    product = Array(Kerna.batched_mul!(poisoned(4, 5, 2), ga, CuArray(stack)))
    @test product ≈ cat(a * stack[:, :, 1], a * stack[:, :, 2]; dims = 3)
end
