"""Finite-element flow and transport: Stokes, Navier-Stokes, Darcy and convection."""

from functools import partial

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import skfem
from skfem.helpers import ddot, div, dot, grad, mul

from problems.fem_common import (
    MASS_FORM,
    UNIT_LOAD_FORM,
    Field,
    FormData,
    compute_checkerboard,
    create_lagrange_element,
    create_structured_mesh,
    create_unstructured_box,
    restrict_matrix,
)
from problems.system import Array, Builder, LinearSystem, Parameters, create_saddle_point_system

SUPG_DIFFUSIVITY = 1e-4
DARCY_CONTRAST = 1e3
DIVERGENCE_FORM = skfem.BilinearForm(lambda u, q, _: -div(u) * q)
CONVECTION_FORM = skfem.LinearForm(lambda v, w: dot(mul(grad(w.velocity), w.velocity), v))
LINEARIZED_CONVECTION_FORM = skfem.BilinearForm(
    lambda u, v, w: dot(mul(grad(u), w.velocity) + mul(grad(w.velocity), u), v)
)


def build_cavity(parameters: Parameters, dimension: int, reynolds_number: float = 0) -> LinearSystem:
    """A regularised lid-driven cavity with Taylor-Hood elements and one pinned pressure.

    With `reynolds_number` 0 it is the Stokes system; otherwise the Newton step from the Stokes solution.
    """
    mesh = create_structured_mesh(parameters.size, dimension)
    velocity_element = skfem.ElementVector(create_lagrange_element(dimension, 2))
    velocity_basis = skfem.Basis(mesh, velocity_element, intorder=4 if reynolds_number else 2)
    pressure_basis = velocity_basis.with_element(create_lagrange_element(dimension, 1))
    viscosity = 1 / reynolds_number if reynolds_number else 1.0
    viscous_block = viscosity * skfem.BilinearForm(lambda u, v, _: ddot(grad(u), grad(v))).assemble(velocity_basis)
    divergence = DIVERGENCE_FORM.assemble(velocity_basis, pressure_basis)
    schur_approximation = MASS_FORM.assemble(pressure_basis) / viscosity
    system = create_saddle_point_system(viscous_block, divergence, schur_approximation)

    velocity_count = velocity_basis.N
    state = np.zeros(system.matrix.shape[0])
    locations = velocity_basis.doflocs
    lid_rows = np.flatnonzero(np.isclose(locations[-1], 1) & (np.arange(velocity_count) % dimension == 0))
    state[lid_rows] = np.prod(4 * locations[:-1, lid_rows] * (1 - locations[:-1, lid_rows]), axis=0)
    dirichlet_rows = np.append(velocity_basis.get_dofs().all(), velocity_count)
    free_rows = np.setdiff1d(np.arange(state.size), dirichlet_rows)
    residual = system.matrix @ state

    if reynolds_number:
        state[free_rows] = scipy.sparse.linalg.spsolve(restrict_matrix(system.matrix, free_rows), -residual[free_rows])
        velocity = velocity_basis.interpolate(state[:velocity_count])
        residual = system.matrix @ state
        residual[:velocity_count] += CONVECTION_FORM.assemble(velocity_basis, velocity=velocity)
        velocity_block = viscous_block + LINEARIZED_CONVECTION_FORM.assemble(velocity_basis, velocity=velocity)
        system = create_saddle_point_system(velocity_block, divergence, schur_approximation)

    return LinearSystem(
        restrict_matrix(system.matrix, free_rows),
        -residual[free_rows],
        field_indices=(free_rows >= velocity_count).astype(int),
        preconditioner_matrix=restrict_matrix(system.preconditioner_matrix, free_rows),
    )


def build_darcy(parameters: Parameters) -> LinearSystem:
    """Mixed Darcy flow in the unit cube with RT0-P0 elements, unit source and a checkerboard permeability."""
    flux_basis = skfem.Basis(create_unstructured_box(parameters.size), skfem.ElementTetRT1(), intorder=2)
    pressure_basis = flux_basis.with_element(skfem.ElementTetP0())
    flux_form = skfem.BilinearForm(lambda u, v, w: w.resistance * dot(u, v))
    flux_block = flux_form.assemble(flux_basis, resistance=compute_checkerboard(flux_basis, DARCY_CONTRAST))
    divergence = DIVERGENCE_FORM.assemble(flux_basis, pressure_basis)
    schur_approximation = divergence @ scipy.sparse.diags(1 / flux_block.diagonal()) @ divergence.T
    rhs = np.concatenate([flux_basis.zeros(), -UNIT_LOAD_FORM.assemble(pressure_basis)])
    return create_saddle_point_system(flux_block, divergence, schur_approximation, rhs)


def build_supg(parameters: Parameters) -> LinearSystem:
    """Recirculating convection in the unit square with P1 elements and SUPG; u = 1 at x = 1, and 0 on other sides."""
    basis = skfem.Basis(create_structured_mesh(parameters.size, 2), skfem.ElementTriP1())

    def compute_transport(u: Field, v: Field, w: FormData) -> Array:
        x, y = 2 * w.x - 1
        velocity = np.array([2 * y * (1 - x**2), -2 * x * (1 - y**2)])
        speed = np.sqrt(dot(velocity, velocity)) + 1e-12
        peclet_number = speed * w.h / (2 * SUPG_DIFFUSIVITY)
        stabilization = w.h / (2 * speed) * np.maximum(0, 1 - 1 / peclet_number)
        test_function = v + stabilization * dot(velocity, grad(v))
        return SUPG_DIFFUSIVITY * dot(grad(u), grad(v)) + dot(velocity, grad(u)) * test_function

    boundary_values = np.isclose(basis.doflocs[0], 1).astype(float)
    matrix = skfem.BilinearForm(compute_transport).assemble(basis)
    return LinearSystem(*skfem.condense(matrix, basis.zeros(), x=boundary_values, D=basis.get_dofs(), expand=False))


def build_upwind_dg(parameters: Parameters) -> LinearSystem:
    """Steady advection with velocity (y, -x) and unit source, with discontinuous P1 elements and upwind fluxes."""
    mesh, element = create_structured_mesh(parameters.size, 2), skfem.ElementDG(skfem.ElementTriP1())
    basis = skfem.Basis(mesh, element)

    def compute_velocity(w: FormData) -> Array:
        return np.array([w.x[1], -w.x[0]])

    def compute_interior_flux(u: Field, v: Field, w: FormData) -> Array:
        normal_velocity = dot(compute_velocity(w), w.n)
        trial_side, test_side = w.idx
        upwind_velocity = np.minimum(normal_velocity, 0) if trial_side else np.maximum(normal_velocity, 0)
        return (-1) ** test_side * upwind_velocity * u * v

    volume_form = skfem.BilinearForm(lambda u, v, w: u * (0.1 * v - dot(compute_velocity(w), grad(v))))
    outflow_form = skfem.BilinearForm(lambda u, v, w: np.maximum(dot(compute_velocity(w), w.n), 0) * u * v)
    facet_bases = [skfem.InteriorFacetBasis(mesh, element, side=side) for side in (0, 1)]
    matrix = volume_form.assemble(basis) + outflow_form.assemble(skfem.FacetBasis(mesh, element))
    matrix += skfem.asm(skfem.BilinearForm(compute_interior_flux), facet_bases, facet_bases)
    return LinearSystem(matrix, UNIT_LOAD_FORM.assemble(basis))


BUILDERS: dict[str, Builder] = {
    "stokes_2d": partial(build_cavity, dimension=2),
    "stokes_3d": partial(build_cavity, dimension=3),
    "navier_stokes": partial(build_cavity, dimension=2, reynolds_number=200),
    "darcy": build_darcy,
    "supg": build_supg,
    "upwind_dg": build_upwind_dg,
}
