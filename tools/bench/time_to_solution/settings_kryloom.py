"""Kryloom's candidate settings for each kind of problem, the most promising first."""

from problems.catalog import Kind

from time_to_solution.settings import Library, Setting

DEFAULT = Setting(Library.KRYLOOM, "no options", "")


def create_setting(method: str, preconditioner: str, options: str = "", inputs: tuple[str, ...] = ()) -> Setting:
    name = ", ".join(filter(None, [method, preconditioner, options, *(f"{name} matrix" for name in inputs)]))
    return Setting(Library.KRYLOOM, name, f"-ksp_type {method} -pc_type {preconditioner} {options}", inputs)


CG_GAMG = create_setting("cg", "gamg")
CG_JACOBI = create_setting("cg", "jacobi")
CG_ICC = create_setting("cg", "icc")
BCGS_GAMG = create_setting("bcgs", "gamg")
BCGS_JACOBI = create_setting("bcgs", "jacobi")
BCGS_ILU = create_setting("bcgs", "ilu")
LU = create_setting("gmres", "lu")

NAMED_SETTINGS = {
    Kind.DIFFUSION: [CG_GAMG, CG_JACOBI, CG_ICC],
    Kind.DIFFUSION_IDENTITY_ROWS: [BCGS_JACOBI, BCGS_ILU, BCGS_GAMG],
    Kind.DIFFUSION_PENALTY_ROWS: [
        create_setting("gmres", "gamg", "-ksp_norm_type preconditioned"),
        create_setting("cg", "gamg", "-ksp_norm_type preconditioned"),
        create_setting("cg", "jacobi", "-ksp_norm_type preconditioned"),
    ],
    Kind.ELASTICITY: [CG_GAMG, CG_JACOBI],
    Kind.ILL_CONDITIONED_ELASTICITY: [CG_GAMG, LU],
    Kind.CONVECTION: [BCGS_ILU, create_setting("bcgs", "ilu", "-pc_factor_levels 3"), BCGS_JACOBI, LU],
    Kind.SADDLE_POINT: [create_setting("minres", "gamg", inputs=("preconditioner",)), LU],
    Kind.UNSYMMETRIC_SADDLE_POINT: [create_setting("bcgs", "ilu", "-pc_factor_levels 2"), LU],
    Kind.HELMHOLTZ: [LU, BCGS_JACOBI],
    Kind.MAXWELL: [CG_JACOBI, CG_ICC],
    Kind.HERMITIAN: [LU, CG_GAMG, CG_JACOBI],
    Kind.GENERAL: [LU, BCGS_ILU, BCGS_GAMG],
}
