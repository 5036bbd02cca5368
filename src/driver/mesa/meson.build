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

rogueopt_includes = [inc_imagination, inc_include, inc_compiler, inc_src]

rogueopt_deps = [
  dep_csbgen,
  idep_mesautil,
  idep_nir_headers,
  declare_dependency(
    sources : [pco_common_h, pco_ops_h],
    include_directories : inc_powervr_compiler,
  ),
]

libpowervr_rogueopt = static_library(
  'powervr_rogueopt',
  files(
    'rogueopt.c',
    'rogueopt_origins.c',
    'rogueopt_request.c',
    'rogueopt_socket.c',
    'rogueopt_uploads.c',
    'rogueopt_virtual.c',
  ),
  include_directories : [
    rogueopt_includes,
    include_directories('../vulkan', '../vulkan/pds', '../vulkan/winsys'),
  ],
  c_args : [rogueopt_c_args, '-DPVR_BUILD_ARCH_ROGUE'],
  dependencies : [
    rogueopt_deps,
    dep_valgrind,
    idep_pco_uscgen_programs_headers,
    idep_vulkan_runtime_headers,
    idep_vulkan_util_headers,
    idep_vulkan_wsi_headers,
  ],
  gnu_symbol_visibility : 'hidden',
)

if with_tools.contains('drm-shim')
  libpowervr_rogueopt_shim = static_library(
    'powervr_rogueopt_shim',
    files('rogueopt_shim.c', 'rogueopt_socket.c'),
    include_directories : rogueopt_includes,
    c_args : rogueopt_c_args,
    dependencies : [rogueopt_deps, dep_libdrm],
    gnu_symbol_visibility : 'hidden',
  )
endif
