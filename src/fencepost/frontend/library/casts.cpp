// Serves: __dynamic_cast$
// `dynamic_cast`, on the descriptions of classes that the Itanium C++ ABI lays out.
#include "contract.h"

namespace {
struct Class {
  const void* table;
  const char* name;
};
struct OneBase : Class {
  const Class* base;
};
struct ManyBases : Class {
  unsigned repeats, count;
  struct {
    const Class* type;
    long place;  // an offset, above 8 bits of flags
  } bases[1];
};
enum { VIRTUAL = 1, PUBLIC = 2, REPEATED = 1 };
}  // namespace

extern const void* const one_base[] __asm__("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern const void* const many_bases[] __asm__("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

static char* part(char* object, const Class* type, const Class* wanted, unsigned next_base = 0) {
  if (type == wanted) return object;
  if (type->table == one_base + 2) return part(object, ((const OneBase*)type)->base, wanted);
  const auto* derived = (const ManyBases*)type;
  if (type->table != many_bases + 2 || next_base == derived->count) return nullptr;
  const auto [base, place] = derived->bases[next_base];
  if (derived->repeats & REPEATED || !(place & PUBLIC))
    __fp_unsupported("a `dynamic_cast` of a class with a private or a repeated base is not followed");
  const long offset = place & VIRTUAL ? *(long*)(*(char**)object + (place >> 8)) : place >> 8;
  char* found = part(object + offset, base, wanted);
  return found ? found : part(object, type, wanted, next_base + 1);
}

extern "C" void* __dynamic_cast(char* object, const Class*, const Class* wanted, long) {
  const long* table = *(long**)object;
  return part(object + table[-2], ((const Class* const*)table)[-1], wanted);
}
