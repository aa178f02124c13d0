"""The workloads in NumPy/SciPy and in JAX."""

from collections.abc import Callable

import jax
import numpy as np
import scipy.sparse as sp
from harness import Array, Work, index, jit, peer, run, runif, size, xp
from scipy.special import ndtr


def ridge() -> Work:
    data = runif(int(1e7 * size), 21)

    @jit
    def fit(data: Array) -> Array:
        X = xp.concatenate([data[:, :20], xp.ones((len(data), 1))], axis=1)
        return xp.linalg.solve(X.T @ X + 0.1 * xp.eye(21), X.T @ data[:, 20]).sum()

    return lambda: fit(data)


def classify(columns: int, steps: int, update: Callable[..., Array]) -> Work:
    X = runif(int(2e6 * size), columns)
    y = (runif(len(X)) < X[:, 0]) * 1.0
    step = jit(lambda X, y, w: update(X, y, w, 1 / (1 + xp.exp(-(X @ w)))))

    def work() -> Array:
        w = xp.zeros(columns)
        for _ in range(steps):
            w = step(X, y, w)
        return abs(w).sum()

    return work


def logreg() -> Work:
    return classify(50, 20, lambda X, y, w, p: w - 0.3 * ((p - y) @ X) / len(X))


def irls() -> Work:
    return classify(30, 5, lambda X, y, w, p: w + xp.linalg.solve(X.T @ (X * (p * (1 - p))[:, None]), (y - p) @ X))


def kmeans() -> Work:
    X = runif(int(2e6 * size), 20)

    @jit
    def step(X: Array, C: Array) -> Array:
        nearest = (X @ (2 * C.T) - (C**2).sum(1)).argmax(1)
        if peer == "jax":
            sums = jax.ops.segment_sum(X, nearest, 10)
            return sums / xp.bincount(nearest, length=10)[:, None]
        members = sp.csc_array((np.ones(len(X)), nearest, np.arange(len(X) + 1)), (10, len(X)))
        return members @ X / np.bincount(nearest)[:, None]

    def work() -> Array:
        C = X[:10]
        for _ in range(10):
            C = step(X, C)
        return (C**2).sum()

    return work


def pca() -> Work:
    X = runif(int(4e6 * size), 40)

    @jit
    def spread(X: Array) -> Array:
        Z = (X - X.mean(0)) / X.std(0, ddof=1)
        return abs(Z @ xp.linalg.eigh(Z.T @ Z / (len(X) - 1))[1][:, -3:]).sum()

    return lambda: spread(X)


def nmf() -> Work:
    n = int(2e5 * size)
    V, W0, H0 = runif(n, 200), runif(n, 8), runif(8, 200)
    loss = jit(lambda V, W, H: ((V - W @ H) ** 2).sum())

    @jit
    def step(V: Array, W: Array, H: Array) -> tuple[Array, Array]:
        H = H * (W.T @ V) / (W.T @ W @ H)
        return W * (V @ H.T) / (W @ (H @ H.T)), H

    def work() -> Array:
        W, H = W0, H0
        for _ in range(10):
            W, H = step(V, W, H)
        return loss(V, W, H)

    return work


def mlp() -> Work:
    n = int(5e5 * size)
    X, y, A0, b0 = runif(n, 50), runif(n), runif(50, 32) - 0.5, runif(32) - 0.5

    @jit
    def step(X: Array, y: Array, A: Array, b: Array) -> tuple[Array, Array]:
        H = xp.tanh(X @ A)
        miss = (H @ b - y) / n
        return A - 0.02 * (X.T @ (xp.outer(miss, b) * (1 - H**2))), b - 0.02 * (miss @ H)

    def work() -> Array:
        A, b = A0, b0
        for _ in range(10):
            A, b = step(X, y, A, b)
        return abs(A).sum() + abs(b).sum()

    return work


def haversine() -> Work:
    lat, lon = runif(int(3e7 * size)), runif(int(3e7 * size))

    @jit
    def distance(lat: Array, lon: Array) -> Array:
        a = xp.sin((lat - 0.7) / 2) ** 2 + np.cos(0.7) * xp.cos(lat) * xp.sin((lon - 0.2) / 2) ** 2
        return (2 * 6371 * xp.arcsin(xp.sqrt(a))).mean()

    return lambda: distance(lat, lon)


def pagerank() -> Work:
    n = int(2e6 * size)
    rows, columns = index(runif(15 * n), n), index(runif(15 * n) ** 3, n)
    A = sp.csr_array((np.ones(15 * n), (rows, columns)), (n, n))

    def work() -> Array:
        degree, r = np.maximum(A.sum(1), 1), np.full(n, 1 / n)
        for _ in range(20):
            r = 0.15 / n + 0.85 * (A.T @ (r / degree))
        return (r**2).sum()

    return work


def ratings() -> Work:
    users, items = int(1e5 * size), 20000
    i, j, rating = index(runif(50 * users), users), index(runif(50 * users), items), runif(50 * users)
    U0, V0 = runif(users, 16), runif(items, 16)

    @jit
    def step(U: Array, V: Array, i: Array, j: Array, rating: Array) -> tuple[Array, Array]:
        miss = xp.einsum("ij,ij->i", U[i], V[j]) - rating
        if peer == "jax":
            U = U - 1e-3 * jax.ops.segment_sum(miss[:, None] * V[j], i, users)
            return U, V - 1e-4 * jax.ops.segment_sum(miss[:, None] * U[i], j, items)
        E = sp.coo_array((miss, (i, j)), (users, items))
        U = U - 1e-3 * (E @ V)
        return U, V - 1e-4 * (E.T @ U)

    def work() -> Array:
        U, V = U0, V0
        for _ in range(3):
            U, V = step(U, V, i, j, rating)
        return (U**2).sum() + (V**2).sum()

    return work


def dense() -> Work:
    n = round(3000 * size ** (1 / 3))
    A, B = runif(n, n), runif(n, n)
    solve = jit(lambda A, B: abs(xp.linalg.solve(A @ B + n * xp.eye(n), B)).sum())
    return lambda: solve(A, B)


def kalman() -> Work:
    Z = runif(int(2e5 * size), 2)
    A, H, Q, R = np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(4)[:2], 0.01 * np.eye(4), 0.1 * np.eye(2)

    def work() -> Array:
        x, P = np.zeros(4), np.eye(4)
        for z in Z:
            x, P = A @ x, A @ P @ A.T + Q
            K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
            x, P = x + K @ (z - H @ x), P - K @ H @ P
        return x.sum()

    return work


def options() -> Work:
    n = int(1e7 * size)
    spot, years, volatility = 50 + 100 * runif(n), 0.1 + 2 * runif(n), 0.1 + 0.4 * runif(n)
    pnorm = jax.scipy.special.ndtr if peer == "jax" else ndtr

    @jit
    def value(spot: Array, years: Array, volatility: Array) -> Array:
        spread = volatility * xp.sqrt(years)
        d1 = (xp.log(spot / 100) + (0.03 + volatility**2 / 2) * years) / spread
        strike = 100 * xp.exp(-0.03 * years)
        call = spot * pnorm(d1) - strike * pnorm(d1 - spread)
        return xp.where(spot > 100, call, call - spot + strike).sum()

    return lambda: value(spot, years, volatility)


def softmax() -> Work:
    X = runif(int(5e5 * size), 64)
    Y = (xp.ceil(10 * X[:, :1]) == xp.arange(1, 11)) * 1.0

    @jit
    def step(X: Array, Y: Array, W: Array) -> Array:
        scores = X @ W
        E = xp.exp(scores - scores.mean(1, keepdims=True))
        return W - 0.5 * (X.T @ (E / E.sum(1, keepdims=True) - Y)) / len(X)

    def work() -> Array:
        W = xp.zeros((64, 10))
        for _ in range(10):
            W = step(X, Y, W)
        return abs(W).sum()

    return work


def mixture() -> Work:
    x = runif(int(4e6 * size)) ** 2 * 10

    @jit
    def step(x: Array, centre: Array, spread: Array, weight: Array) -> tuple[Array, Array, Array]:
        z = (x - centre[:, None]) / spread[:, None]
        density = xp.exp(-(z**2) / 2) * (weight / spread)[:, None]
        share = density / density.sum(0)
        total = share.sum(1)
        centre = share @ x / total
        return centre, xp.sqrt((share * (x - centre[:, None]) ** 2).sum(1) / total), total / len(x)

    def work() -> Array:
        centre, spread, weight = xp.array([1.0, 3, 5, 8]), xp.ones(4), xp.full(4, 0.25)
        for _ in range(5):
            centre, spread, weight = step(x, centre, spread, weight)
        return (centre * weight + spread).sum()

    return work


def gravity() -> Work:
    n = round(6000 * size**0.5)
    x, y, mass = runif(n), runif(n), runif(n)

    @jit
    def forces(x: Array, y: Array, mass: Array) -> Array:
        dx, dy = x[:, None] - x, y[:, None] - y
        squared = dx**2 + dy**2 + 0.01
        pull = 1 / (squared * xp.sqrt(squared))
        return (abs((dx * pull) @ mass) + abs((dy * pull) @ mass)).sum()

    return lambda: forces(x, y, mass)


def unmixing() -> Work:
    X = runif(12, int(2e6 * size)) - 0.5

    @jit
    def step(X: Array, W: Array) -> Array:
        S = W @ X
        return W + 0.1 * (xp.eye(12) - xp.tanh(S) @ S.T / X.shape[1]) @ W

    def work() -> Array:
        W = xp.eye(12)
        for _ in range(10):
            W = step(X, W)
        return abs(W).sum()

    return work


def genotypes() -> Work:
    G = runif(round(2e4 * size), 2000)
    G, trait = xp.where(G < 0.02, xp.nan, xp.floor(3 * G)), runif(len(G))

    @jit
    def associate(G: Array, trait: Array) -> Array:
        centred = xp.where(xp.isnan(G), 0, G - xp.nanmean(G, 0))
        y = trait - trait.mean()
        return abs(y @ centred / xp.sqrt((centred**2).sum(0) * (y @ y))).sum()

    return lambda: associate(G, trait)


def edges() -> Work:
    n = round(6000 * size**0.5)
    image = runif(n, n)

    @jit
    def share(image: Array) -> Array:
        strength = xp.sqrt((image[1:-1, 2:] - image[1:-1, :-2]) ** 2 + (image[2:, 1:-1] - image[:-2, 1:-1]) ** 2)
        return (strength > 0.5).sum() / strength.size + strength.max()

    return lambda: share(image)


run(globals(), numpy_only={"pagerank", "kalman"})
