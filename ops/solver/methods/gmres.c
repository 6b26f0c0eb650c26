// Restarted GMRES. The flexible kind keeps what the preconditioner makes of the basis, so that may be another in each
// step. The block kind gives all columns one space, and leaves out the residuals that others span.
#include "ops/solver/methods/arnoldi.h"

enum { FLAGS = KRY_METHOD_RESTARTS | KRY_METHOD_KEEPS_COLUMNS };

static void record_plain(const kry_cycle *cycle) {
  arnoldi_cycle(cycle, 0);
}

static void record_flexible(const kry_cycle *cycle) {
  arnoldi_cycle(cycle, ARNOLDI_FLEXIBLE);
}

static void record_block(const kry_cycle *cycle) {
  arnoldi_cycle(cycle, ARNOLDI_BLOCK);
}

const kry_method method_gmres = {"gmres", record_plain, FLAGS | KRY_METHOD_EITHER_SIDE};
const kry_method method_fgmres = {"fgmres", record_flexible, FLAGS};
const kry_method method_bgmres = {"bgmres", record_block, FLAGS | KRY_METHOD_EITHER_SIDE | KRY_METHOD_BLOCK};
