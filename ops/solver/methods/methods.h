// The built-in methods. Each is defined in a file of this directory, and listed in registry.c.
#pragma once

#include <kryloom.h>

extern const kry_method method_cg, method_minres, method_gmres, method_fgmres, method_bcgs, method_lsqr,
    method_chebyshev, method_richardson, method_preonly, method_pipecg, method_pipecgrr, method_groppcg, method_pgmres,
    method_pipebcgs, method_bcg, method_bgmres, method_gcrodr, method_bgcrodr;
