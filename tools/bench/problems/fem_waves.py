"""Finite-element Helmholtz and Maxwell equations."""

from functools import partial

import numpy as np
import scipy.sparse
import skfem
from skfem.helpers import curl, dot

from problems.fem_common import (
    DIFFUSION_FORM,
    MASS_FORM,
    create_lagrange_element,
    create_structured_mesh,
    create_unstructured_box,
)
from problems.system import Builder, LinearSystem, Parameters

CELLS_PER_WAVELENGTH = 5


def build_helmholtz(parameters: Parameters, dimension: int) -> LinearSystem:
    """A Gaussian source with impedance boundaries and P2 elements. Complex symmetric."""
    size = parameters.size
    mesh, element = create_structured_mesh(size, dimension), create_lagrange_element(dimension, 2)
    basis = skfem.Basis(mesh, element)
    wavenumber = 2 * np.pi * size / CELLS_PER_WAVELENGTH
    matrix = DIFFUSION_FORM.assemble(basis, coefficient=1.0) - wavenumber**2 * MASS_FORM.assemble(basis)
    matrix = matrix - 1j * wavenumber * MASS_FORM.assemble(skfem.FacetBasis(mesh, element))
    source_form = skfem.LinearForm(lambda v, w: np.exp(-(size**2) * ((w.x - 0.4) ** 2).sum(axis=0)) * v)
    return LinearSystem(matrix, source_form.assemble(basis).astype(complex))


def build_maxwell(parameters: Parameters) -> LinearSystem:
    """curl curl E + E = f with lowest-order Nedelec elements and natural boundary conditions. Positive definite."""
    mesh = create_unstructured_box(parameters.size)
    mesh = skfem.MeshTet(mesh.p, np.sort(mesh.t, axis=0))
    basis = skfem.Basis(mesh, skfem.ElementTetN1(), intorder=2)
    matrix = skfem.BilinearForm(lambda u, v, _: dot(curl(u), curl(v)) + dot(u, v)).assemble(basis)
    rhs = skfem.LinearForm(lambda v, w: np.sin(3 * w.x[1]) * v[0] + w.x[0] * w.x[2] * v[2]).assemble(basis)
    edge_count = mesh.edges.shape[1]
    edge_indices = np.tile(np.arange(edge_count), 2)
    gradient = scipy.sparse.csr_matrix((np.repeat([-1.0, 1.0], edge_count), (edge_indices, mesh.edges.ravel())))
    return LinearSystem(matrix, rhs, coordinates=mesh.p.T, discrete_gradient=gradient)


BUILDERS: dict[str, Builder] = {
    "helmholtz_2d": partial(build_helmholtz, dimension=2),
    "helmholtz_3d": partial(build_helmholtz, dimension=3),
    "maxwell": build_maxwell,
}
