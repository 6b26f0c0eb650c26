"""Jacobi-preconditioned conjugate gradients in Python's operators. The loop runs without Python."""

import kryloom


def solve(A: kryloom.Matrix, b: kryloom.Vector, rtol: float, maxiter: int) -> tuple[kryloom.Vector, kryloom.Scalar]:
    inverse_diagonal = 1 / A.diagonal()
    x, r, p = 0 * b, b.copy(), inverse_diagonal * b
    rz, tolerance = r.vdot(p), rtol * b.norm()
    with kryloom.loop(maxiter) as loop:
        q = A @ p
        alpha = rz / p.vdot(q)
        r -= alpha * q
        z = inverse_diagonal * r
        norm, next_rz = r.norm(), r.vdot(z)
        x += alpha * p
        p[:] = z + next_rz / rz * p
        rz[...] = next_rz
        loop.break_if(norm <= tolerance)
    return x, loop.iterations


if __name__ == "__main__":
    A = kryloom.Matrix.gallery("poisson7", 32)
    b = kryloom.Vector.zeros(A.shape[0]) + 1
    x, iterations = solve(A, b, 1e-8, 1000)
    print(f"{int(iterations)} iterations, relative residual {float((b - A @ x).norm() / b.norm()):.1e}")
