bindings = custom_target(output: 'bindings.c', input: public_headers,
  command: [python, files('../generate_bindings.py'), meson.project_source_root() / 'include', '@OUTPUT@'])
# The absolute path is for a package whose folder is reached by a link.
libdir = get_option('prefix') / get_option('libdir')
from_package = run_command(relative_path, libdir, get_option('prefix') / python.get_install_dir() / 'kryloom',
                           check: true).stdout().strip()
python.extension_module('_bindings', bindings, dependencies: [kryloom, python.dependency()],
  override_options: ['optimization=1', 'debug=false', 'werror=false', 'warning_level=0'], subdir: 'kryloom',
  install: true, install_rpath: is_wheel ? '$ORIGIN' : '$ORIGIN' / from_package + ':' + libdir)

modules = [
  '__init__.py',
  '_callbacks.py',
  '_compiler.py',
  '_context.py',
  '_dlpack.py',
  '_elements.py',
  '_foreign.py',
  '_library.py',
  '_loan.py',
  '_matrix.py',
  '_names.py',
  '_passing.py',
  '_preconditioner.py',
  '_recording.py',
  '_scalar.py',
  '_scipy.py',
  '_solver.py',
  '_sparse.py',
  '_tridiagonal.py',
  '_vector.py',
  'py.typed',
]
python.install_sources(modules, subdir: 'kryloom')

# So that the package can be imported from the build folder.
foreach module : modules
  fs.copyfile(module)
endforeach
