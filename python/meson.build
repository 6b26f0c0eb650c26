has_python = python.found() and python.dependency(required: get_option('python')).found()
summary('Python', has_python, bool_yn: true)
if has_python
  subdir('kryloom')
  configure_file(output: 'interpreter', command: ['echo', python.full_path()], capture: true) # for the tests
endif
