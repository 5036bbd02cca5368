# SPDX-License-Identifier: MIT

rogueopt_c_args = [
  imagination_c_args,
  no_override_init_args,
  '-Wno-psabi',
  '-Wall',
  '-Wextra',
  # Mesa's headers are not clean of these.
  '-Wno-missing-field-initializers',
  '-Wno-sign-compare',
  '-Wno-type-limits',
  '-Wno-unused-parameter',
]

libpowervr_rogueopt = static_library(
  'powervr_rogueopt',
  files('rogueopt.c', 'rogueopt_request.c', 'rogueopt_socket.c'),
  include_directories : [inc_imagination, inc_include, inc_compiler, inc_src],
  c_args : rogueopt_c_args,
  dependencies : [
    dep_csbgen,
    idep_mesautil,
    idep_nir_headers,
    declare_dependency(
      sources : [pco_common_h, pco_ops_h],
      include_directories : inc_powervr_compiler,
    ),
  ],
  gnu_symbol_visibility : 'hidden',
)
