# The workloads in Julia: peers.jl NAME SIZE prints value and seconds. Compilation is not timed.
using LinearAlgebra, Printf, SparseArrays, Statistics

# A Mersenne Twister in the state that R's set.seed(1) gives it.
const STATE = accumulate((s, _) -> 0x00010dcd * s + 0x1, 1:675; init = UInt32(1))[52:end]
const NEXT = Ref(1)
function uniform()
    k = NEXT[]
    NEXT[] = k == 624 ? 1 : k + 1
    y = STATE[k] & 0x80000000 | STATE[NEXT[]] & 0x7fffffff
    y = STATE[k] = STATE[k > 227 ? k - 227 : k + 397] ⊻ y >> 1 ⊻ (y & 0x1) * 0x9908b0df
    y ⊻= y >> 11
    y ⊻= y << 7 & 0x9d2c5680
    y ⊻= y << 15 & 0xefc60000
    max(y ⊻ y >> 18, 0.5) / 2.0^32
end
runif(shape...) = [uniform() for _ in CartesianIndices(round.(Int, shape))]
sigmoid(z) = 1 / (1 + exp(-z))

function ridge(size)
    data = runif(1e7size, 21)
    function ()
        X = hcat(view(data, :, 1:20), ones(length(axes(data, 1))))
        sum((X'X + 0.1I) \ (X' * view(data, :, 21)))
    end
end

function classify(update, size, columns, steps)
    X = runif(2e6size, columns)
    y = Float64.(runif(2e6size) .< X[:, 1])
    () -> sum(abs, foldl((w, _) -> update(X, y, w, sigmoid.(X * w)), 1:steps; init = zeros(columns)))
end
logreg(size) = classify((X, y, w, p) -> w - 0.3 * (X' * (p - y)) / length(y), size, 50, 20)
irls(size) = classify((X, y, w, p) -> w + (X' * (X .* (p .* (1 .- p)))) \ (X' * (y - p)), size, 30, 5)

function kmeans(size)
    X = permutedims(runif(2e6size, 20))
    function ()
        C = X[:, 1:10]
        for _ in 1:10
            closeness = 2C' * X
            closeness .-= vec(sum(abs2, C, dims = 1))
            sums, counts = zeros(20, 10), zeros(1, 10)
            @views for i in axes(X, 2)
                k = argmax(closeness[:, i])
                sums[:, k] .+= X[:, i]
                counts[k] += 1
            end
            C = sums ./ counts
        end
        sum(abs2, C)
    end
end

function pca(size)
    X = runif(4e6size, 40)
    function ()
        centre = mean(X, dims = 1)
        Z = (X .- centre) ./ std(X, dims = 1, mean = centre)
        sum(abs, Z * eigen(Symmetric(Z'Z / (4e6size - 1))).vectors[:, 38:40])
    end
end

function nmf(size)
    V, W0, H0 = runif(2e5size, 200), runif(2e5size, 8), runif(8, 200)
    function ()
        W, H = W0, H0
        for _ in 1:10
            H = H .* (W'V) ./ (W'W * H)
            W = W .* (V * H') ./ (W * (H * H'))
        end
        sum(abs2, mul!(copy(V), W, H, -1, 1))
    end
end

function mlp(size)
    X, y, A0, b0 = runif(5e5size, 50), runif(5e5size), runif(50, 32) .- 0.5, runif(32) .- 0.5
    function ()
        A, b = A0, b0
        for _ in 1:10
            H = X * A
            H .= tanh.(H)
            miss = (H * b - y) / length(y)
            A = A - 0.02 * (X' * (miss .* b' .* (1 .- H .^ 2)))
            b = b - 0.02 * (H'miss)
        end
        sum(abs, A) + sum(abs, b)
    end
end

function haversine(size)
    lat, lon = runif(3e7size), runif(3e7size)
    () -> mean(@. 2 * 6371 * asin(sqrt(sin((lat - 0.7) / 2)^2 + $cos(0.7) * cos(lat) * sin((lon - 0.2) / 2)^2)))
end

function pagerank(size)
    n = round(Int, 2e6size)
    from, to = ceil.(Int32, runif(15n) * n), ceil.(Int32, runif(15n) .^ 3 * n)
    A = sparse(from, to, 1.0, n, n)
    function ()
        degree, r = max.(vec(sum(A, dims = 2)), 1), fill(1 / n, n)
        for _ in 1:20
            r = 0.15 / n .+ 0.85 .* (A' * (r ./ degree))
        end
        sum(abs2, r)
    end
end

function ratings(size)
    users, items = round(Int, 1e5size), 20000
    i, j, rating = ceil.(Int, runif(50users) * users), ceil.(Int, runif(50users) * items), runif(50users)
    U0, V0 = permutedims(runif(users, 16)), permutedims(runif(items, 16))
    function step(U, V)
        miss = @views [dot(U[:, i[k]], V[:, j[k]]) - rating[k] for k in eachindex(i)]
        E = sparse(i, j, miss, users, items)
        moved = U - 1e-3 * (V * E')
        moved, V - 1e-4 * (moved * E)
    end
    () -> sum(M -> sum(abs2, M), step(step(step(U0, V0)...)...))
end

function dense(size)
    n = round(Int, 3000 * size^(1 / 3))
    A, B = runif(n, n), runif(n, n)
    () -> sum(abs, (A * B + n * I) \ B)
end

function kalman(size)
    Z = runif(2e5size, 2)
    function ()
        P = Matrix(1.0I, 4, 4)
        A, H, x = P + diagm(2 => [0.1, 0.1]), P[1:2, :], zeros(4)
        for k in axes(Z, 1)
            x, P = A * x, A * P * A' + 0.01I
            K = P * H' * inv(H * P * H' + 0.1I)
            x, P = x + K * (Z[k, :] - H * x), P - K * H * P
        end
        sum(x)
    end
end

function scalar(size)
    n = round(Int, 3000 * sqrt(size))
    a, b = runif(n), runif(n)
    function ()
        D = fill(Inf, n + 1, n + 1)
        D[1, 1] = 0
        for j in 1:n, i in 1:n
            D[i+1, j+1] = abs(a[i] - b[j]) + min(D[i, j], D[i, j+1], D[i+1, j])
        end
        D[end, end]
    end
end

pnorm(x) = ccall((:erfc, Base.Math.libm), Float64, (Float64,), -x / sqrt(2)) / 2

function options(size)
    spots, terms, volatilities = 50 .+ 100runif(1e7size), 0.1 .+ 2runif(1e7size), 0.1 .+ 0.4runif(1e7size)
    () -> sum(zip(spots, terms, volatilities)) do (spot, years, volatility)
        spread = volatility * sqrt(years)
        d1 = (log(spot / 100) + (0.03 + volatility^2 / 2) * years) / spread
        strike = 100exp(-0.03years)
        call = spot * pnorm(d1) - strike * pnorm(d1 - spread)
        spot > 100 ? call : call - spot + strike
    end
end

function softmax(size)
    X = runif(5e5size, 64)
    Y = Float64.(ceil.(10X[:, 1]) .== (1:10)')
    function ()
        W = zeros(64, 10)
        for _ in 1:10
            E = X * W
            E .= exp.(E .- mean(E, dims = 2))
            E .= E ./ sum(E, dims = 2) .- Y
            W -= 0.5 * (X' * E) / 5e5size
        end
        sum(abs, W)
    end
end

function mixture(size)
    x = 10runif(4e6size) .^ 2
    function ()
        centre, spread, weight = [1.0 3 5 8], ones(1, 4), fill(0.25, 1, 4)
        for _ in 1:5
            share = exp.(.-((x .- centre) ./ spread) .^ 2 ./ 2) .* (weight ./ spread)
            share ./= sum(share, dims = 2)
            total = sum(share, dims = 1)
            centre = x' * share ./ total
            share .*= (x .- centre) .^ 2
            spread, weight = sqrt.(sum(share, dims = 1) ./ total), total / length(x)
        end
        sum(centre .* weight .+ spread)
    end
end

function gravity(size)
    n = round(6000sqrt(size))
    x, y, mass = runif(n), runif(n), runif(n)
    function ()
        squared = (x .- x') .^ 2 .+ (y .- y') .^ 2 .+ 0.01
        pull = squared .= 1 ./ (squared .* sqrt.(squared))
        sum(abs, ((x .- x') .* pull) * mass) + sum(abs, ((y .- y') .* pull) * mass)
    end
end

function unmixing(size)
    X = runif(12, 2e6size) .- 0.5
    function ()
        W = Matrix(1.0I, 12, 12)
        for _ in 1:10
            S = W * X
            W += 0.1 * (I - tanh.(S) * S' / 2e6size) * W
        end
        sum(abs, W)
    end
end

function genotypes(size)
    G = map(u -> u < 0.02 ? NaN : floor(3u), runif(2e4size, 2000))
    trait = runif(2e4size)
    function ()
        means = sum(g -> isnan(g) ? 0.0 : g, G, dims = 1) ./ count(!isnan, G, dims = 1)
        centred = ifelse.(isnan.(G), 0.0, G .- means)
        y = trait .- mean(trait)
        sum(abs, y' * centred ./ sqrt.(sum(abs2, centred, dims = 1) * sum(abs2, y)))
    end
end

function edges(size)
    n = round(Int, 6000sqrt(size))
    image = runif(n, n)
    function ()
        i = 2:n-1
        strength = @views @. sqrt((image[i, 3:n] - image[i, 1:n-2])^2 + (image[3:n, i] - image[1:n-2, i])^2)
        count(>(0.5), strength) / length(strength) + maximum(strength)
    end
end

isdefined(Main, Symbol(ARGS[1])) || exit(3)
BLAS.set_num_threads(Sys.CPU_THREADS)
work = getfield(Main, Symbol(ARGS[1]))(parse(Float64, ARGS[2]))
work()
GC.gc()
seconds = @elapsed value = work()
@printf("%.12g %.6f\n", value, seconds)
