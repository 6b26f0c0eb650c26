"""Element operators, against calculus."""

import dataclasses

import kryloom
import numpy as np
from kryloom import Basis, ElementMatrix, Elements, Field, Pointwise, Restriction
from support import Case, numbers

COUNT, DEGREE = 5, 3
ROWS = COUNT * DEGREE + 1
INDICES = DEGREE * np.arange(COUNT)[:, None] + np.arange(DEGREE + 1)
SCALE = """
static void scale(const void *context, int points, const double *const *in, double *const *out) {
  for (int i = 0; i < points; i++) out[0][i] = *(const double *)context * in[0][i] * in[1][i] * in[2][i];
}
"""
INPUTS = {"u": (1, "values"), "k": (1, "values"), "weights": (1, "weights")}


def nodes_on_line():
    places = np.empty(ROWS)
    places[INDICES] = (np.arange(COUNT)[:, None] + (Basis.quadrature(DEGREE + 1, "gauss-lobatto")[0] + 1) / 2) / COUNT
    return places


class ElementOperators(Case):
    def setUp(self):
        self.unknowns = Field(Restriction(INDICES, ROWS), Basis.lagrange(1, DEGREE + 1, DEGREE + 2))
        self.geometry = Field(self.unknowns.restriction, self.unknowns.basis, nodes_on_line())

    def test_a_cubic_is_found_exactly(self):
        mass, laplace = (Elements.builtin(name, self.unknowns, self.geometry) for name in ["mass", "laplace"])
        A, x = ElementMatrix(laplace, fixed=[0, ROWS - 1]), nodes_on_line()
        found, info = kryloom.cg(A, A.lift(x**3 + 1, mass.apply(-6 * x)), rtol=1e-13, M="jacobi")
        self.assertEqual(info, 0)
        self.assert_close(found, x**3 + 1, digits=10)
        self.assert_close(A.assemble().tocsr() @ numbers(ROWS), A @ numbers(ROWS))
        with self.assertRaisesRegex(kryloom.StateError, "cannot be assembled"), kryloom.record():
            A.assemble()
        geometry = dataclasses.replace(self.geometry, vector=kryloom.Vector(self.geometry.vector))
        with self.assertRaisesRegex(kryloom.StateError, "not allowed in a recording"), kryloom.record():
            Elements.builtin("mass", self.unknowns, geometry)
        self.assertRaisesRegex(ValueError, "negative", ElementMatrix, laplace, fixed=[0, -1])

    def test_an_own_function_follows_its_context_and_its_field(self):
        function, x = Pointwise("scale", SCALE, INPUTS, {"v": (1, "values")}, context=[0.5 / COUNT]), nodes_on_line()
        k, own = kryloom.Vector(x), self.unknowns
        fields = {"u": own, "k": Field(own.restriction, own.basis, k), "weights": Field(basis=own.basis), "v": own}
        weighted = Elements(function, fields)
        self.assertAlmostEqual(weighted.apply(x).sum(), 1 / 3)
        k *= k
        function.set_context([1 / COUNT])
        self.assertAlmostEqual(weighted.apply(x).sum(), 2 / 4)
        del fields["k"]
        self.assertRaisesRegex(ValueError, "'k'", Elements, function, fields)

    def test_a_restriction_gathers_and_adds(self):
        restriction, x = self.unknowns.restriction, numbers(ROWS)
        self.assert_close(restriction.apply(x), x[INDICES].ravel())
        self.assert_close(restriction.apply_transpose(x[INDICES].ravel()), x * np.bincount(INDICES.ravel()))
        self.assert_close(restriction.multiplicity(), np.bincount(INDICES.ravel()).astype(float))

    def test_given_matrices_make_a_basis(self):
        restriction = Restriction([[0, 1], [1, 2]], 3)
        for basis in [Basis([[0.5, 0.5]], [[[-0.5, 0.5]]], [2]), Basis.tensor(1, [[0.5, 0.5]], [[-0.5, 0.5]], [2])]:
            laplace = Elements.builtin("laplace", Field(restriction, basis), Field(restriction, basis, [0, 1, 3]))
            self.assert_close(ElementMatrix(laplace) @ np.eye(3), [[1, -1, 0], [-1, 1.5, -0.5], [0, -0.5, 0.5]])

    def test_wrong_parts_are_named(self):
        self.assertRaisesRegex(ValueError, "oops", Pointwise, "scale", SCALE.replace("points;", "oops;"), INPUTS, {})
        unlinked = "int absent(void);" + SCALE.replace("points;", "absent();")
        self.assertRaisesRegex(ValueError, "loaded.*absent", Pointwise, "scale", unlinked, INPUTS, {})
        self.assertRaisesRegex(ValueError, "element 4", Restriction, INDICES, ROWS - 1)
        self.assertRaisesRegex(TypeError, "float64", Restriction, INDICES / 1, ROWS)
        self.assertRaisesRegex(ValueError, "shapes", Basis.tensor, 1, np.ones((3, 2)), np.ones((2, 2)), np.ones(3))
