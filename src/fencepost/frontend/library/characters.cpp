// Serves: (is(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)|to(lower|upper)|__ctype_(b|tolower|toupper)_loc)$
// <ctype.h> in the "C" locale: as functions, which C++ calls, and as glibc's tables, which C's macros index.
namespace {
constexpr int within(int c, int lo, int hi) { return (c >= lo) & (c <= hi); }
constexpr int upper(int c) { return within(c, 'A', 'Z'); }
constexpr int lower(int c) { return within(c, 'a', 'z'); }
constexpr int alpha(int c) { return upper(c) | lower(c); }
constexpr int digit(int c) { return within(c, '0', '9'); }
constexpr int xdigit(int c) { return digit(c) | within(c, 'A', 'F') | within(c, 'a', 'f'); }
constexpr int space(int c) { return (c == ' ') | within(c, '\t', '\r'); }
constexpr int print(int c) { return within(c, ' ', '~'); }
constexpr int graph(int c) { return within(c, '!', '~'); }
constexpr int blank(int c) { return (c == ' ') | (c == '\t'); }
constexpr int cntrl(int c) { return within(c, 0, 31) | (c == 127); }
constexpr int alnum(int c) { return alpha(c) | digit(c); }
constexpr int punct(int c) { return graph(c) & !alnum(c); }
// glibc takes a negative char, other than EOF, for the unsigned one.
constexpr int unsigned_char(int c) { return within(c, -128, -2) ? c + 256 : c; }
constexpr int lowered(int c) { return upper(c) ? c + 32 : unsigned_char(c); }
constexpr int raised(int c) { return lower(c) ? c - 32 : unsigned_char(c); }

// The bits are glibc's, for a little-endian machine.
constexpr int classes(int c) {
  return upper(c) << 8 | lower(c) << 9 | alpha(c) << 10 | digit(c) << 11 | xdigit(c) << 12 | space(c) << 13 |
         print(c) << 14 | graph(c) << 15 | blank(c) | cntrl(c) << 1 | punct(c) << 2 | alnum(c) << 3;
}

template <class T>
struct Table {
  T entries[384] = {};
  constexpr Table(int (*of)(int)) {
    for (int c = -128; c < 256; ++c) entries[c + 128] = of(c);
  }
};
}  // namespace

#define TABLE(name, T, of)                                     \
  static constexpr Table<T> name##_table(of);                  \
  static const T* const name##_zero = name##_table.entries + 128; \
  extern "C" const T* const* __ctype_##name##_loc() { return &name##_zero; }
TABLE(b, unsigned short, classes)
TABLE(tolower, int, lowered)
TABLE(toupper, int, raised)

#define TEST(name, bit) extern "C" int is##name(int c) { return name(c) ? 1 << bit : 0; }
TEST(upper, 8) TEST(lower, 9) TEST(alpha, 10) TEST(xdigit, 12) TEST(space, 13) TEST(print, 14) TEST(graph, 15)
TEST(blank, 0) TEST(cntrl, 1) TEST(punct, 2) TEST(alnum, 3)

extern "C" {
int isdigit(int c) { return digit(c); }  // compilers put this test in its place
int tolower(int c) { return lowered(c); }
int toupper(int c) { return raised(c); }
}
