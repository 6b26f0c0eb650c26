"""The CPU peers' candidate settings for each kind of problem, the most promising first. All run through PETSc."""

from dataclasses import replace

from problems.catalog import Kind

from time_to_solution.settings import Library, Setting

METHODS = {
    "CG": "-ksp_type cg -ksp_norm_type unpreconditioned -assume_spd",
    "CG on the preconditioned norm": "-ksp_type cg -ksp_norm_type preconditioned -assume_spd",
    "GMRES": "-ksp_type gmres -ksp_pc_side right",
    "GMRES(100)": "-ksp_type gmres -ksp_pc_side right -ksp_gmres_restart 100",
    "BiCGStab": "-ksp_type bcgs -ksp_pc_side right",
}


def format_boomeramg(aggressive_levels: int = 0, strong_threshold: float = 0.25, prefix: str = "") -> str:
    options = ["coarsen_type HMIS", "interp_type ext+i", "P_max 4", f"agg_nl {aggressive_levels}"]
    options.append(f"strong_threshold {strong_threshold}")
    return " ".join([f"-{prefix}pc_type hypre", *(f"-{prefix}pc_hypre_boomeramg_{option}" for option in options)])


PRECONDITIONERS = {
    "hypre": format_boomeramg(),
    "hypre aggressive": format_boomeramg(aggressive_levels=1),
    "hypre aggressive, threshold 0.5": format_boomeramg(aggressive_levels=1, strong_threshold=0.5),
    "GAMG": "-pc_type gamg",
    "GAMG, threshold 0.02": "-pc_type gamg -pc_gamg_threshold 0.02",
    "Jacobi": "-pc_type jacobi",
    "ICC(0)": "-pc_type bjacobi -sub_pc_type icc",
    "ILU(0)": "-pc_type bjacobi -sub_pc_type ilu",
    "ILU(3)": "-pc_type bjacobi -sub_pc_type ilu -sub_pc_factor_levels 3",
}


def create_iterative_settings(method: str, *preconditioners: str) -> list[Setting]:
    return [
        Setting(Library.PETSC, f"{method}, {name}", f"{METHODS[method]} {PRECONDITIONERS[name]}")
        for name in preconditioners
    ]


def create_direct_setting(name: str, factorization: str, options: str = "", is_threaded: bool = False) -> Setting:
    """`name` starts with the package. FGMRES applies the factors once, and again only if the residual needs it."""
    package = name.split()[0].lower()
    options = f"-ksp_type fgmres -pc_type {factorization} -pc_factor_mat_solver_type {package} {options}"
    return Setting(Library.PETSC, name, options, is_threaded=is_threaded)


def create_mumps_settings(name: str, factorization: str, options: str = "") -> list[Setting]:
    """With MUMPS's own choice of ordering, and with AMF, whose analysis is faster on 2-D meshes."""
    options += " -mat_mumps_icntl_14 60"  # workspace for delayed pivots
    return [
        create_direct_setting(f"MUMPS {name}, AMF", factorization, f"{options} -mat_mumps_icntl_7 2"),
        create_direct_setting(f"MUMPS {name}", factorization, options),
    ]


def create_field_split_setting(name: str, options: str, velocity_options: str, pressure_options: str) -> Setting:
    options += " -pc_type fieldsplit -fieldsplit_0_ksp_type preonly"
    options = f"{options} {velocity_options} {pressure_options}"
    return Setting(Library.PETSC, f"field split, {name}", options, ("fields", "preconditioner"))


# The (1, 1) block of the preconditioner matrix approximates minus the Schur complement, hence the scale of -1.
SCHUR_SPLIT = (
    f"{METHODS['GMRES(100)']} -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper "
    "-pc_fieldsplit_schur_precondition a11 -pc_fieldsplit_off_diag_use_amat -fieldsplit_1_ksp_type richardson "
    "-fieldsplit_1_ksp_richardson_scale -1 -fieldsplit_1_ksp_max_it 1 -fieldsplit_1_ksp_norm_type none"
)
FIELD_SPLITS = [
    create_field_split_setting(
        "hypre and Jacobi", SCHUR_SPLIT, format_boomeramg(prefix="fieldsplit_0_"), "-fieldsplit_1_pc_type jacobi"
    ),
    create_field_split_setting(
        "ILU(0) and hypre", SCHUR_SPLIT, "-fieldsplit_0_pc_type bjacobi", format_boomeramg(prefix="fieldsplit_1_")
    ),
]
AMS = Setting(Library.PETSC, "CG, hypre AMS", f"{METHODS['CG']} -pc_type hypre -pc_hypre_type ams", ("gradient",))
MUMPS_LU = create_mumps_settings("LU", "lu")
MUMPS_LDLT = create_mumps_settings("LDLT", "cholesky", "-assume_symmetric")
MUMPS_CHOLESKY = create_mumps_settings("Cholesky", "cholesky", "-assume_spd")
CHOLMOD = create_direct_setting("CHOLMOD", "cholesky", "-assume_spd", is_threaded=True)
UMFPACK = create_direct_setting("UMFPACK", "lu", is_threaded=True)
# On several ranks ILU is block Jacobi, which drops the couplings between them.
SEQUENTIAL_ILU = replace(
    create_iterative_settings("BiCGStab", "ILU(3)")[0], name="BiCGStab, ILU(3), one rank", is_threaded=True
)
MULTIGRIDS = ["hypre aggressive", "hypre", "GAMG"]
FOR_DIFFUSION = [*MULTIGRIDS, "hypre aggressive, threshold 0.5", "ICC(0)", "Jacobi"]

PETSC_SETTINGS = {
    Kind.DIFFUSION: [*create_iterative_settings("CG", *FOR_DIFFUSION), MUMPS_CHOLESKY[-1]],
    Kind.DIFFUSION_IDENTITY_ROWS: [
        *create_iterative_settings("GMRES", *MULTIGRIDS),
        *create_iterative_settings("BiCGStab", "ILU(0)", "Jacobi"),
        MUMPS_LU[-1],
    ],
    Kind.DIFFUSION_PENALTY_ROWS: [
        *create_iterative_settings("CG on the preconditioned norm", *FOR_DIFFUSION),
        MUMPS_CHOLESKY[-1],
    ],
    Kind.ELASTICITY: [
        *create_iterative_settings("CG", "GAMG", "GAMG, threshold 0.02", "hypre aggressive", "hypre", "ICC(0)"),
        MUMPS_CHOLESKY[-1],
    ],
    Kind.ILL_CONDITIONED_ELASTICITY: [CHOLMOD, *MUMPS_CHOLESKY, *create_iterative_settings("CG", "GAMG", "hypre")],
    Kind.CONVECTION: [
        *create_iterative_settings("BiCGStab", "ILU(0)", "ILU(3)", "Jacobi"),
        SEQUENTIAL_ILU,
        *create_iterative_settings("GMRES", *MULTIGRIDS),
        *MUMPS_LU,
    ],
    Kind.SADDLE_POINT: [*MUMPS_LDLT, *FIELD_SPLITS],
    Kind.UNSYMMETRIC_SADDLE_POINT: [*MUMPS_LU, UMFPACK],
    Kind.HELMHOLTZ: [*MUMPS_LDLT, UMFPACK, *create_iterative_settings("BiCGStab", "Jacobi")],
    Kind.MAXWELL: [*create_iterative_settings("CG", "Jacobi", "ICC(0)"), CHOLMOD, MUMPS_CHOLESKY[-1], AMS],
    Kind.HERMITIAN: [*MUMPS_LU, CHOLMOD, *create_iterative_settings("CG", "GAMG", "ICC(0)")],
    Kind.GENERAL: [*MUMPS_LU, UMFPACK, *create_iterative_settings("GMRES", "ILU(0)", "GAMG")],
}
