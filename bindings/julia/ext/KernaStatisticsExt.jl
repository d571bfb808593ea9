# Statistics would go through a CuArray element by element.
module KernaStatisticsExt

using Base.Broadcast: broadcasted
using Kerna: AnyCuArray, CuMatrix, CuVector, round_trip
using Statistics: Statistics

count_along(a, dims) = dims isa Colon ? length(a) : prod(dim -> size(a, dim), unique(dims); init = 1)

Statistics.mean(a::AnyCuArray; dims = :) = Statistics.mean(identity, a; dims)

function Statistics.mean(f, a::AnyCuArray; dims = :)
    isempty(a) && return round_trip(Statistics.mean, f, a; dims)
    return sum(x -> f(x) / 1, a; dims) / count_along(a, dims)
end

function Statistics.var(a::AnyCuArray; corrected::Bool = true, mean = nothing, dims = :)
    isempty(a) && return round_trip(Statistics.var, a; corrected, dims)
    centre = mean === nothing ? Statistics.mean(a; dims) : mean
    return sum(abs2, broadcasted(-, a, centre); dims) / (count_along(a, dims) - corrected)
end

Statistics.std(a::AnyCuArray; options...) = sqrt.(Statistics.var(a; options...))

Statistics.median(a::AnyCuArray; options...) = round_trip(Statistics.median, a; options...)
Statistics.quantile(a::CuVector, p; options...) = Statistics.quantile(Array(a), p; options...)

for name in (:cov, :cor), A in (CuVector, CuMatrix)
    @eval Statistics.$name(a::$A; options...) = round_trip(Statistics.$name, a; options...)
    @eval Statistics.$name(a::$A, b::$A; options...) = round_trip(Statistics.$name, a, b; options...)
end

end
