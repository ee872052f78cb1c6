// A library with nothing in it, which lets programs built with AddressSanitizer start.
//
// The shared sanitizer ends a program unless the first library in the dynamic linker's list has
// "libasan.so" in its name, since an earlier one might take malloc. The preload does not, but it
// cannot switch the check off by an option: a program's own default options replace a library's.
// So it has this library listed just before itself, as libcopse-before-libasan.so.
//
// That name is a symbolic link, because the static sanitizer ends a program that has mapped a file
// of such a name.
typedef int iso_c_forbids_an_empty_file;
