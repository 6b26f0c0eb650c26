test_sources = files(
  'dense/small.c',
  'dense/tall.c',
  'element/operators.c',
  'element/physics.c',
  'element/pieces.c',
  'faults/producers.c',
  'faults/sizes.c',
  'matrix/assembly.c',
  'matrix/basics.c',
  'matrix/coarsening.c',
  'matrix/derived.c',
  'matrix/edits.c',
  'matrix/files.c',
  'matrix/folding.c',
  'matrix/orderings.c',
  'matrix/products.c',
  'matrix/sequences.c',
  'matrix/shared_matrices.c',
  'matrix/triangular.c',
  'programs/call_vectors.c',
  'programs/check.c',
  'programs/generate.c',
  'programs/interpret.c',
  'programs/interpret_reductions.c',
  'programs/interpret_vectors.c',
  'programs/random_programs.c',
  'programs/state.c',
  'programs/world.c',
  'runtime/checks.c',
  'runtime/composition.c',
  'runtime/contexts.c',
  'runtime/failures.c',
  'runtime/keepers.c',
  'runtime/loops.c',
  'runtime/messages.c',
  'runtime/plans.c',
  'runtime/priorities.c',
  'runtime/profile.c',
  'runtime/recordings.c',
  'runtime/tasks.c',
  'solver/cases.c',
  'solver/changes.c',
  'solver/columns.c',
  'solver/futures.c',
  'solver/honesty.c',
  'solver/multigrid.c',
  'solver/null_spaces.c',
  'solver/precision.c',
  'solver/preconditioners.c',
  'solver/recycling.c',
  'solver/settings.c',
  'solver/systems.c',
  'support/dense.c',
  'support/driver.c',
  'support/gate.c',
  'support/late_messages.c',
  'support/meshes.c',
  'support/objects.c',
  'support/table.c',
  'support/tasks.c',
  'vector/arrays.c',
  'vector/formulas.c',
  'vector/layouts.c',
  'vector/operations.c',
  'vector/scalars.c',
  'vector/scatters.c',
  'vector/vectors.c',
)
if have_cuda
  test_sources += [files('gpu/matrices.c', 'gpu/streams.c', 'gpu/transfers.c'), compile_cuda.process('gpu/kernels.cu')]
else
  test_sources += files('gpu/absent.c')
endif
executable('suite', test_sources, dependencies: [kryloom, cmocka, cuda],
           c_args: '-DKRY_HAVE_CUDA=@0@'.format(have_cuda.to_int()))
executable('results', 'peers/results.c', dependencies: kryloom)
executable('overlap', 'runtime/overlap.c', 'support/late_messages.c', dependencies: kryloom)
executable('eviction', 'runtime/eviction.c', dependencies: kryloom)
executable('memory', 'faults/memory.c', 'faults/allocator.c', dependencies: kryloom, c_args: '-fno-builtin')
executable('threads', 'faults/threads.c', dependencies: kryloom)
executable('lone_refusal', 'faults/lone_refusal.c', dependencies: kryloom)
executable('early_end', 'faults/early_end.c', dependencies: kryloom)
executable('other_mpi', 'faults/other_mpi.c', dependencies: kryloom)
executable('compile', 'faults/compile.c', dependencies: kryloom, c_args: '-DKRY_HAVE_CUDA=@0@'.format(have_cuda.to_int()))
