// usage: petsc_peer sparse|vector|dense|dense-as-sparse IN OUT
//
// PETSc loads an object, doubles it and writes it. The tests compile this for each PETSc that is installed.
#include <petscmat.h>

static PetscErrorCode double_vector(PetscViewer in, PetscViewer out) {
  Vec v;
  PetscCall(VecCreate(PETSC_COMM_WORLD, &v));
  PetscCall(VecLoad(v, in));
  PetscCall(VecScale(v, 2));
  PetscCall(VecView(v, out));
  return VecDestroy(&v);
}

static PetscErrorCode double_matrix(const char *kind, PetscViewer in, PetscViewer out) {
  Mat A;
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetType(A, strcmp(kind, "sparse") == 0 ? MATAIJ : MATDENSE));
  PetscCall(MatLoad(A, in));
  PetscCall(MatScale(A, 2));
  if (strcmp(kind, "dense") == 0) PetscCall(PetscViewerPushFormat(out, PETSC_VIEWER_NATIVE));
  PetscCall(MatView(A, out));
  return MatDestroy(&A);
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  PetscViewer in, out;
  PetscCall(PetscInitializeNoArguments());
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[2], FILE_MODE_READ, &in));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, argv[3], FILE_MODE_WRITE, &out));
  PetscCall(strcmp(argv[1], "vector") == 0 ? double_vector(in, out) : double_matrix(argv[1], in, out));
  PetscCall(PetscViewerDestroy(&in));
  PetscCall(PetscViewerDestroy(&out));
  return PetscFinalize();
}
