sources += files(
  'call/call.c',
  'call/views.c',
  'control/control.c',
  'dense/dense.c',
  'formula/apply.c',
  'formula/build.c',
  'formula/lower.c',
  'formula/parse.c',
  'io/lines.c',
  'io/load.c',
  'io/market.c',
  'io/save.c',
  'matrix/facts.c',
  'matrix/gallery.c',
  'matrix/matrix.c',
  'matrix/mult.c',
  'matrix/products.c',
  'matrix/slice.c',
  'matrix/split.c',
  'matrix/tidy.c',
  'memory/arrays.c',
  'memory/loans.c',
  'memory/raw.c',
  'memory/storage.c',
  'precond/jacobi.c',
  'precond/precond.c',
  'scalar/arithmetic.c',
  'scalar/scalar.c',
  'scatter/coo.c',
  'scatter/follow.c',
  'scatter/ghosts.c',
  'scatter/route.c',
  'scatter/scatter.c',
  'solver/bcgs.c',
  'solver/cg.c',
  'solver/cycles.c',
  'solver/gmres.c',
  'solver/solve.c',
  'solver/solver.c',
  'solver/workspace.c',
  'task/ready.c',
  'task/task.c',
  'vector/copies.c',
  'vector/layout.c',
  'vector/numbering.c',
  'vector/pointwise.c',
  'vector/random.c',
  'vector/reductions.c',
  'vector/vector.c',
)

cc.has_header('Random123/philox.h', required: true)
included = run_command(cc.cmd_array(), '-M', '-xc', '-include', 'Random123/philox.h', '/dev/null', check: true)
foreach path : included.stdout().split()
  if path.endswith('/philox.h')
    philox = path
  endif
endforeach

# The text that these operations add to generated kernels.
foreach symbol, headers : {
  'dense_routines_source': ['dense/routines.h'],
  'matrix_products_source': ['matrix/patterns.h', 'matrix/residual.h', 'matrix/products.cuh'],
  'random_source': ['vector/philox_on_gpu.h', philox, 'vector/random.h'],
}
  sources += custom_target(output: symbol + '.c', input: headers, command: embed + [symbol, '@OUTPUT@', '@INPUT@'])
endforeach

if have_cuda
  sources += files('matrix/cusparse.c', 'vector/cublas.c')
  sources += compile_cuda.process('dense/kernels.cu', 'matrix/residual.cu', 'scatter/move_kernels.cu',
                                  'vector/random_kernel.cu')
endif
