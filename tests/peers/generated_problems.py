"""Checks the benchmark's generators at tiny sizes against known facts. tests/command/benchmark.py runs it.

generated_problems.py TEST_CLASS --build DIRECTORY
"""

import contextlib
import io
import sys
import unittest
from argparse import Namespace
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.io
import scipy.sparse.linalg

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools" / "bench"))

from generate import write_problem
from problems.catalog import ProblemError
from problems.system import read_petsc_matrix

BUILD = Path(sys.argv[-1])


def generate_matrix(problem, spe10=None):
    """Write the problem to A.petsc, and return its matrix."""
    with contextlib.redirect_stdout(io.StringIO()):
        write_problem(Namespace(problem=problem, output=Path("A.petsc"), seed=0, spe10=spe10, build=BUILD))
    return read_petsc_matrix(Path("A.petsc"))


def solve_generated(problem):
    matrix = generate_matrix(problem)
    rhs = np.fromfile("A.petsc", ">f8", offset=Path("A.petsc").stat().st_size - 8 * matrix.shape[0])
    return scipy.sparse.linalg.spsolve(matrix.tocsc(), rhs.astype(float))


def compute_asymmetry(matrix):
    return abs(matrix - matrix.T).max() / abs(matrix).max()


class ProblemTest(unittest.TestCase):
    def assert_rotations_are_null_vectors(self, matrix, is_interior):
        """`is_interior` selects, by their coordinates, nodes that have no clamped neighbour."""
        coordinates = scipy.io.mmread("A_coordinates.mtx")
        rows = np.repeat(is_interior(*coordinates.T), 3)
        self.assertTrue(rows.any())
        for axis in np.eye(3):
            forces = matrix @ np.cross(axis, coordinates).ravel()
            self.assertLess(abs(forces[rows]).max(), 1e-12 * abs(matrix).max())

    def assert_is_saddle_point(self, matrix):
        """The matrix has a negative eigenvalue for each pressure, and its preconditioner matrix has none."""
        is_pressure = scipy.io.mmread("A_fields.mtx").ravel() == 1
        self.assertLess(compute_asymmetry(matrix), 1e-14)
        self.assertEqual(abs(matrix[is_pressure][:, is_pressure]).sum(), 0)
        self.assertEqual((np.linalg.eigvalsh(matrix.toarray()) < -1e-13).sum(), is_pressure.sum())
        self.assertGreater(np.linalg.eigvalsh(read_petsc_matrix(Path("A_preconditioner.petsc")).toarray())[0], 0)


class WithSciPy(ProblemTest):
    def test_diffusion_is_definite_and_conservative(self):
        for problem, row_count, dirichlet_row_count in ("reservoir:5", 125, 4 * 5), ("tetrahedra:4", 100, 25):
            matrix = generate_matrix(problem)
            self.assertLess(compute_asymmetry(matrix), 1e-14)
            self.assertGreater(np.linalg.eigvalsh(matrix.toarray())[0], 0)
            row_sums = matrix @ np.ones(row_count)
            self.assertEqual((abs(row_sums) > 1e-12 * matrix.diagonal()).sum(), dirichlet_row_count)

    def test_convection_conserves_mass_in_interior_cells(self):
        matrix = generate_matrix("convection:5")
        self.assertGreater(compute_asymmetry(matrix), 0.1)
        column_sums = (matrix.T @ np.ones(125)).reshape(5, 5, 5)
        np.testing.assert_allclose(column_sums[1:-1, 1:-1, 1:-1], 0, atol=1e-12)

    def test_stokes_is_a_saddle_point(self):
        matrix = generate_matrix("stokes:3")
        self.assertEqual(matrix.shape[0], 3 * 2 * 3 * 3 + 27 - 1)
        self.assert_is_saddle_point(matrix)

    def test_gallery_coordinates_match_the_matrix(self):
        self.assert_rotations_are_null_vectors(generate_matrix("elasticity:3"), lambda x, y, z: z > 1)

    def test_spe10_reads_both_public_formats(self):
        blocks = [f"{value} " * (2 * 220 * 60) for value in (3, 3, 0.5)]
        Path("spe_perm.dat").write_text("\n".join(blocks))
        keywords = [f"PERM{axis}\n{block}/\n" for axis, block in zip("XYZ", blocks, strict=True)]
        Path("PERM.INC").write_text("-- 2 layers, see a/b\n" + "".join(keywords))
        for name in "spe_perm.dat", "PERM.INC":
            matrix = generate_matrix("spe10:2", Path(name))
            # A transmissibility is permeability times face area over distance, on cells of 20 x 10 x 2.
            expected = [-3 * 10 * 2 / 20, -3 * 20 * 2 / 10, -0.5 * 20 * 10 / 2]
            self.assertEqual([matrix[0, column] for column in (1, 60, 220 * 60)], expected)
        with self.assertRaisesRegex(ProblemError, "needs 3 layers"):
            generate_matrix("spe10:3", Path("PERM.INC"))
        with self.assertRaisesRegex(ProblemError, "--spe10 FILE"):
            generate_matrix("spe10:1")


class WithScikitFem(ProblemTest):
    def test_dirichlet_methods_give_one_solution(self):
        for name in "poisson_p1", "poisson_p2":
            condensed, identity, penalty = (solve_generated(f"{name}{way}:4") for way in ("", "_identity", "_penalty"))
            np.testing.assert_allclose(penalty, identity, atol=1e-9)
            is_free = ~(np.isclose(identity, 0, atol=1e-10) | np.isclose(identity, 1, rtol=0, atol=1e-10))
            np.testing.assert_allclose(condensed, identity[is_free], atol=1e-9)

    def test_cached_mesh_needs_no_netgen(self):
        expected = generate_matrix("poisson_p1:3")
        with mock.patch.dict(sys.modules, {"netgen.csg": None}):
            self.assertEqual((generate_matrix("poisson_p1:3") != expected).nnz, 0)
            with self.assertRaisesRegex(ProblemError, "pip install netgen-mesher"):
                generate_matrix("poisson_p1:7")

    def test_elasticity_has_rigid_body_modes(self):
        for problem in "elasticity_beam:2", "elasticity_incompressible:2", "elasticity_plate:4":
            self.assert_rotations_are_null_vectors(generate_matrix(problem), lambda x, y, z: x > x.max() / 2)

    def test_mixed_problems_are_saddle_points(self):
        for problem in "stokes_2d:4", "stokes_3d:3", "darcy:2":
            self.assert_is_saddle_point(generate_matrix(problem))

    def test_navier_stokes_adds_convection_to_the_stokes_pattern(self):
        stokes, navier_stokes = generate_matrix("stokes_2d:4"), generate_matrix("navier_stokes:4")
        is_pressure = scipy.io.mmread("A_fields.mtx").ravel() == 1
        self.assertLess(abs((navier_stokes - stokes)[is_pressure]).max(), 1e-14)
        self.assertGreater(compute_asymmetry(navier_stokes), 0.01)

    def test_supg_mixes_the_boundary_values_of_the_four_sides(self):
        self.assertAlmostEqual(np.median(solve_generated("supg:40")), 0.25, delta=0.05)

    def test_upwind_dg_has_the_mean_of_the_exact_solution(self):
        x, y = np.meshgrid(*[np.arange(0.5, 200) / 200] * 2)
        travel_time = np.arctan2(x, y) - np.arccos(np.minimum(1, 1 / np.hypot(x, y)))
        exact_solution = 10 * (1 - np.exp(-0.1 * travel_time))  # of u' + 0.1 u = 1 along circular streamlines
        self.assertAlmostEqual(solve_generated("upwind_dg:20").mean(), exact_solution.mean(), delta=0.01)

    def test_helmholtz_entries_sum_to_the_volume_and_boundary_terms(self):
        for dimension in 2, 3:
            entry_count = generate_matrix(f"helmholtz_{dimension}d:2").nnz
            row_count = 5**dimension
            values = np.fromfile("A.petsc", ">c16", entry_count, offset=4 * (4 + row_count + entry_count))
            wavenumber = 2 * np.pi * 2 / 5
            self.assertAlmostEqual(values.sum(), -(wavenumber**2) - 2j * dimension * wavenumber)

    def test_maxwell_energy_of_a_gradient_is_its_mass(self):
        matrix = generate_matrix("maxwell:2")
        field = read_petsc_matrix(Path("A_gradient.petsc")) @ scipy.io.mmread("A_coordinates.mtx")[:, 0]
        self.assertAlmostEqual(field @ matrix @ field, 1)  # the integral of |grad x|^2 over the unit cube


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:2])
