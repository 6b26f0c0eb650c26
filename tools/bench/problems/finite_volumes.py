"""Finite-volume systems on structured grids. The size is the number of cells along an edge, or SPE10's layers."""

import itertools
from collections.abc import Callable

import numpy as np
import scipy.ndimage
import scipy.sparse

from problems.spe10 import read_permeabilities
from problems.system import Array, Builder, LinearSystem, Parameters, SparseMatrix, create_saddle_point_system

CELL_PECLET_NUMBER = 20.0


def slice_neighbors(array: Array, axis: int) -> tuple[Array, Array]:
    """Return the lower and upper cell of each interior face that is normal to `axis`."""
    return np.delete(array, -1, axis).ravel(), np.delete(array, 0, axis).ravel()


def assemble_fluxes(get_coefficients: Callable[[int], tuple[Array, Array]], diagonal: Array) -> LinearSystem:
    """Assemble a conservative 7-point matrix from an axis's face coefficients (lower to upper, upper to lower)."""
    index = np.arange(diagonal.size, dtype=np.int32).reshape(diagonal.shape)
    matrix = scipy.sparse.diags(diagonal.ravel()).tocsr()
    for axis in range(3):
        lower, upper = slice_neighbors(index, axis)
        forward, backward = get_coefficients(axis)
        values = np.concatenate([forward, -forward, backward, -backward])
        rows = np.concatenate([lower, upper, upper, lower])
        columns = np.concatenate([lower, lower, upper, upper])
        matrix += scipy.sparse.csr_matrix((values, (rows, columns)), shape=matrix.shape)
    return LinearSystem(matrix)


def assemble_pressure(horizontal: Array, vertical: Array) -> LinearSystem:
    """Assemble two-point fluxes on cells of 20 x 10 x 2 ft, with a pressure-controlled well in each corner."""
    permeabilities = (vertical * (20 * 10 / 2), horizontal * (20 * 2 / 10), horizontal * (10 * 2 / 20))

    def get_coefficients(axis: int) -> tuple[Array, Array]:
        lower, upper = slice_neighbors(permeabilities[axis], axis)
        transmissibility = 2 * lower * upper / (lower + upper)
        return transmissibility, transmissibility

    wells = np.zeros(horizontal.shape)
    for j, k in itertools.product((0, -1), repeat=2):
        wells[:, j, k] = horizontal[:, j, k]
    return assemble_fluxes(get_coefficients, wells)


def build_spe10(parameters: Parameters) -> LinearSystem:
    return assemble_pressure(*read_permeabilities(parameters.spe10_path, parameters.size))


def build_reservoir(parameters: Parameters) -> LinearSystem:
    """The pressure equation with a random log-normal permeability."""
    noise = np.random.default_rng(parameters.seed).standard_normal((parameters.size,) * 3)
    field = scipy.ndimage.gaussian_filter(noise, (0.7, 4, 2))
    permeability = np.exp(2.5 * field / field.std())
    return assemble_pressure(permeability, 0.3 * permeability)


def build_convection(parameters: Parameters) -> LinearSystem:
    """Upwind fluxes for a recirculating flow."""
    z, y, x = np.meshgrid(*[np.linspace(-1, 1, parameters.size)] * 3, indexing="ij")
    tilt = np.random.default_rng(parameters.seed).uniform(0.2, 0.4)
    velocity = (tilt * 2 * y * (1 - z**2), -2 * x * (1 - y**2) - tilt * 2 * z * (1 - y**2), 2 * y * (1 - x**2))

    def get_coefficients(axis: int) -> tuple[Array, Array]:
        flux = CELL_PECLET_NUMBER * sum(slice_neighbors(velocity[axis], axis)) / 2
        return 1 + np.maximum(flux, 0), 1 + np.maximum(-flux, 0)

    boundary_face_counts = sum((abs(coordinate) == 1).astype(float) for coordinate in (x, y, z))
    return assemble_fluxes(get_coefficients, boundary_face_counts)


def apply_along_axis(operator: SparseMatrix, axis: int, shape: list[int]) -> SparseMatrix:
    """Return the Kronecker product that applies the 1-D `operator` along `axis` of a grid of `shape`."""
    factors = [operator if k == axis else scipy.sparse.identity(shape[k]) for k in range(3)]
    return scipy.sparse.kron(scipy.sparse.kron(factors[0], factors[1]), factors[2], format="csr")


def build_laplacian_1d(size: int, wall_value: float) -> SparseMatrix:
    diagonal = np.full(size, 2.0)
    diagonal[[0, -1]] = wall_value
    return scipy.sparse.diags([-1.0, diagonal, -1.0], [-1, 0, 1], (size, size))


def build_stokes(parameters: Parameters) -> LinearSystem:
    """Stokes flow on a staggered grid. The last size^3 - 1 rows are pressures; one more is fixed at 0."""
    size = parameters.size
    difference = scipy.sparse.diags([1.0, -1.0], [0, -1], (size, size - 1))
    laplacians, divergences = [], []
    for normal in range(3):
        shape = [size - (axis == normal) for axis in range(3)]
        terms = [build_laplacian_1d(shape[axis], 2.0 if axis == normal else 3.0) for axis in range(3)]
        laplacians.append(sum(apply_along_axis(terms[axis], axis, shape) for axis in range(3)))
        divergences.append(apply_along_axis(difference, normal, shape))
    divergence = scipy.sparse.hstack(divergences, format="csr")[:-1]
    pressure_mass = scipy.sparse.identity(divergence.shape[0])
    return create_saddle_point_system(scipy.sparse.block_diag(laplacians), divergence, pressure_mass)


BUILDERS: dict[str, Builder] = {
    "spe10": build_spe10,
    "reservoir": build_reservoir,
    "convection": build_convection,
    "stokes": build_stokes,
}
