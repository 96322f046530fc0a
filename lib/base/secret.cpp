#include "lib/base/secret.h"

#include <alloca.h>

#include <cstring>

#include "lib/base/cpu.h"

namespace csidh {
namespace {

/// memcpy leaves what it copied in vector registers. A signal, or a library's first call of a function, would save them
/// on the stack. No caller keeps anything in these across a call.
[[gnu::noinline]] void clear_vector_registers() {
#if defined(__x86_64__)
  asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pxor %%xmm\\n, %%xmm\\n; .endr" ::
                   : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                     "xmm12", "xmm13", "xmm14", "xmm15");
  if (!cpu_features().avx512f) return;
  asm volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31; vpxord %zmm\\n, %zmm\\n, %zmm\\n; .endr");
#elif defined(__aarch64__)
  asm volatile(".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31; movi v\\n\\().16b, #0; .endr" ::
                   : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", "v21", "v22",
                     "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
#endif
}

}  // namespace

void wipe(void* memory, std::size_t size) {
  clear_vector_registers();
  if (size > 0) explicit_bzero(memory, size);
}

[[gnu::noinline]] void wipe_stack(std::size_t size) { wipe(alloca(size), size); }

}  // namespace csidh
