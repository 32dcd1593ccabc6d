// Serves: _ZNK?St10filesystem
// std::filesystem. A path is only its text: the list of its parts stays empty. Every operation succeeds.
#include <filesystem>

#include "contract.h"

namespace std::filesystem {
static constexpr size_t NONE = string::npos;

static size_t name_start(const string& text) { return text.rfind('/') + 1; }

// One that the system gives, or that is not worked out.
static path some_path() {
  string text(__fp_choice("name_length()", 1, 4095), 'x');
  __fp_write(text.data(), text.size());
  text.data()[text.size()] = 0;
  return text;
}

path::_List::_List() {}
path::_List::_List(const _List&) {}
path::_List& path::_List::operator=(const _List&) { return *this; }
void path::_List::_Impl_deleter::operator()(_Impl*) const noexcept {}
path::_List::const_iterator path::_List::begin() const noexcept {
  return __fp_unsupported("the parts of a path are not followed"), (const_iterator)__fp_unknown();
}
path::_List::const_iterator path::_List::end() const noexcept { return begin(); }
void path::_M_split_cmpts() {}

path& path::operator=(const path& other) { return _M_pathname = string_type(other._M_pathname), *this; }
void path::_M_concat(string_view text) { _M_pathname += string_type(text); }
path& path::operator+=(const path& other) { return _M_concat(other._M_pathname), *this; }
path& path::operator/=(const path& other) { return _M_append(other._M_pathname), *this; }
void path::_M_append(string_view view) {
  const string_type text(view);
  if (text[0] == '/') _M_pathname.clear();
  else if (has_filename()) _M_pathname += '/';
  _M_pathname += text;
}

path filename(const path*) __asm__("_ZNKSt10filesystem7__cxx114path8filenameEv");
path filename(const path* whole) { return whole->native().substr(name_start(whole->native())); }
bool path::has_filename() const noexcept { return !empty() && _M_pathname.back() != '/'; }
bool path::has_parent_path() const noexcept { return _M_pathname.find('/') != NONE; }
bool path::has_root_directory() const noexcept { return _M_pathname[0] == '/'; }
path& path::remove_filename() { return _M_pathname.resize(name_start(_M_pathname)), *this; }
path& path::replace_filename(const path& name) { return remove_filename() /= name; }
path path::lexically_normal() const { return some_path(); }

path path::parent_path() const {
  const size_t slash = _M_pathname.rfind('/');
  if (slash == NONE) return {};
  const size_t last = _M_pathname.find_last_not_of('/', slash);
  return _M_pathname.substr(0, last == NONE ? 1 : last + 1);
}

pair<const string*, size_t> path::_M_find_extension() const noexcept {
  const string_type* name = new string_type(_M_pathname, name_start(_M_pathname));
  if (name->empty()) return {};
  const size_t dot = name->rfind('.');
  return {name, dot == 0 || *name == ".." ? NONE : dot};
}

path& path::replace_extension(const path& other) {
  const size_t start = name_start(_M_pathname), dot = _M_pathname.rfind('.');
  if (dot != NONE && dot > start && _M_pathname.substr(start) != "..") _M_pathname.resize(dot);
  if (!other.empty() && other._M_pathname[0] != '.') _M_pathname += '.';
  return *this += other;
}

// Texts are in the order of their parts only if they have one each.
int path::compare(const path& other) const noexcept {
  if (_M_pathname == other._M_pathname) return 0;
  return has_parent_path() || other.has_parent_path() ? __fp_unknown() : _M_pathname.compare(other._M_pathname);
}
int path::compare(string_view other) const noexcept { return compare(path(other)); }

// Each call is an input of its own, and 1 is a regular file.
file_status status(const path&) {
  static long long calls;
  const long long key = calls++, type = __fp_secret("file_type", 1, 9, &key, 1);
  return file_status(file_type(type - 10 * (type == 9)), perms(__fp_unknown()));
}
file_status symlink_status(const path& name) { return status(name); }
uintmax_t file_size(const path&) { return __fp_note("a file has at most 256 TiB"), __fp_choice("st_size()", 0, 1ll << 48); }
bool create_directory(const path&) { return __fp_choice("create_directory()", 0, 1); }
bool create_directories(const path& name) { return create_directory(name); }
bool remove(const path&) { return __fp_choice("remove()", 0, 1); }
uintmax_t remove_all(const path&) { return __fp_unknown(); }
path absolute(const path&) { return some_path(); }
path canonical(const path&) { return some_path(); }
path weakly_canonical(const path&) { return some_path(); }
path current_path() { return some_path(); }
path temp_directory_path() { return some_path(); }

#define WITH_ERROR_CODE(result, name, ...) \
  result name(const path& file, error_code& error) __VA_ARGS__ { return __fp_write(&error, sizeof(int)), name(file); }
WITH_ERROR_CODE(file_status, status, noexcept)
WITH_ERROR_CODE(uintmax_t, file_size, noexcept)
WITH_ERROR_CODE(bool, create_directory, noexcept)
WITH_ERROR_CODE(bool, create_directories)
WITH_ERROR_CODE(bool, remove, noexcept)

struct __cxx11::_Dir {
  long left;
};

directory_iterator::directory_iterator(const path&, directory_options, error_code* error) {
  __fp_note("folders open, and hold at most 2^20 files");
  if (error) __fp_write(error, sizeof(int));
  _M_dir.reset(new _Dir{__fp_choice("files_in_folder()", 0, 1 << 20)});
}

// An iterator keeps its folder at the end, and no entry is freed, so that a loop over them only counts.
directory_iterator& directory_iterator::operator++() { return --_M_dir->left, *this; }
const directory_entry& directory_iterator::operator*() const noexcept {
  if (_M_dir->left <= 0) __fp_unsupported("the end of a folder may be read");
  return *new directory_entry(some_path());
}
bool has_ended(_Dir* const&) __asm__("_ZNKSt10filesystem7__cxx1118directory_iteratoreqESt18default_sentinel_t");
bool has_ended(_Dir* const& folder) { return !folder || folder->left <= 0; }
bool are_equal(_Dir* const&, _Dir* const&) __asm__("_ZNSt10filesystem7__cxx11eqERKNS0_18directory_iteratorES3_");
bool are_equal(_Dir* const& a, _Dir* const& b) { return !b ? has_ended(a) : a == b || (has_ended(a) && has_ended(b)); }
}  // namespace std::filesystem
