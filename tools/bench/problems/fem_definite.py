"""Finite-element diffusion and linear elasticity."""

from functools import partial
from typing import Literal

import numpy as np
import skfem
from skfem.helpers import ddot, sym_grad, trace

from problems.fem_common import (
    DIFFUSION_FORM,
    UNIT_LOAD_FORM,
    Field,
    FormData,
    Mesh,
    compute_checkerboard,
    create_lagrange_element,
    create_unstructured_box,
    restrict_matrix,
)
from problems.system import Array, Builder, LinearSystem, Parameters

PENALTY = 1e30
DIFFUSION_CONTRAST = 1e4
YOUNGS_MODULUS = 2e11
SPECIFIC_WEIGHT = 7.7e4
BEAM_EXTENTS = (4.0, 1.0, 1.0)
PLATE_EXTENTS = (1.0, 1.0, 0.01)


def build_poisson(
    parameters: Parameters, degree: int, dirichlet_method: Literal["condensed", "identity", "penalty"]
) -> LinearSystem:
    """-div(k grad u) = 1 in the unit cube, with u = x on the faces x = 0 and x = 1, and a checkerboard k."""
    basis = skfem.Basis(create_unstructured_box(parameters.size), create_lagrange_element(3, degree), intorder=degree)
    matrix = DIFFUSION_FORM.assemble(basis, coefficient=compute_checkerboard(basis, DIFFUSION_CONTRAST))
    boundary_values = basis.doflocs[0].copy()
    dirichlet_rows = np.flatnonzero(np.isclose(boundary_values, 0) | np.isclose(boundary_values, 1))
    impose = {
        "condensed": partial(skfem.condense, expand=False),
        "identity": skfem.enforce,
        "penalty": partial(skfem.penalize, epsilon=1 / PENALTY),
    }[dirichlet_method]
    return LinearSystem(*impose(matrix, UNIT_LOAD_FORM.assemble(basis), x=boundary_values, D=dirichlet_rows))


def assemble_elasticity(mesh: Mesh, degree: int, poisson_ratio: float) -> LinearSystem:
    """A steel body under its own weight, clamped at x = 0. A node has three interleaved rows."""
    basis = skfem.Basis(mesh, skfem.ElementVector(create_lagrange_element(3, degree)), intorder=degree)
    shear_modulus = YOUNGS_MODULUS / (2 * (1 + poisson_ratio))
    lame_lambda = 2 * shear_modulus * poisson_ratio / (1 - 2 * poisson_ratio)

    def compute_stiffness(u: Field, v: Field, _: FormData) -> Array:
        trial_strain, test_strain = sym_grad(u), sym_grad(v)
        volumetric_term = lame_lambda * trace(trial_strain) * trace(test_strain)
        return 2 * shear_modulus * ddot(trial_strain, test_strain) + volumetric_term

    rhs = skfem.LinearForm(lambda v, _: -SPECIFIC_WEIGHT * v[2]).assemble(basis)
    free_rows = np.flatnonzero(~np.isclose(basis.doflocs[0], 0))
    matrix = restrict_matrix(skfem.BilinearForm(compute_stiffness).assemble(basis), free_rows)
    return LinearSystem(matrix, rhs[free_rows], coordinates=basis.doflocs.T[free_rows[::3]])


def build_beam(parameters: Parameters, degree: int, poisson_ratio: float) -> LinearSystem:
    return assemble_elasticity(create_unstructured_box(parameters.size, BEAM_EXTENTS), degree, poisson_ratio)


def build_plate(parameters: Parameters) -> LinearSystem:
    axes = [np.linspace(0, extent, max(2, round(extent * parameters.size)) + 1) for extent in PLATE_EXTENTS]
    return assemble_elasticity(skfem.MeshTet.init_tensor(*axes), degree=2, poisson_ratio=0.3)


BUILDERS: dict[str, Builder] = {
    "poisson_p1": partial(build_poisson, degree=1, dirichlet_method="condensed"),
    "poisson_p1_identity": partial(build_poisson, degree=1, dirichlet_method="identity"),
    "poisson_p1_penalty": partial(build_poisson, degree=1, dirichlet_method="penalty"),
    "poisson_p2": partial(build_poisson, degree=2, dirichlet_method="condensed"),
    "poisson_p2_identity": partial(build_poisson, degree=2, dirichlet_method="identity"),
    "poisson_p2_penalty": partial(build_poisson, degree=2, dirichlet_method="penalty"),
    "elasticity_beam": partial(build_beam, degree=1, poisson_ratio=0.3),
    "elasticity_incompressible": partial(build_beam, degree=2, poisson_ratio=0.499),
    "elasticity_plate": build_plate,
}
