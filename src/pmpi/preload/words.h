// Parameter lists of words. Every argument of an MPI function is an integer or a pointer.
#pragma once

#include <stdint.h>

// `each` applied to as many names as there are further arguments.
#define WORDS(each, ...) \
  WORDS_OF_COUNT(each, __VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define WORDS_OF_COUNT(each, a, b, c, d, e, f, g, h, i, j, k, l, m, count, ...) WORDS_##count(each)
#define WORDS_1(each) each(a)
#define WORDS_2(each) WORDS_1(each), each(b)
#define WORDS_3(each) WORDS_2(each), each(c)
#define WORDS_4(each) WORDS_3(each), each(d)
#define WORDS_5(each) WORDS_4(each), each(e)
#define WORDS_6(each) WORDS_5(each), each(f)
#define WORDS_7(each) WORDS_6(each), each(g)
#define WORDS_8(each) WORDS_7(each), each(h)
#define WORDS_9(each) WORDS_8(each), each(i)
#define WORDS_10(each) WORDS_9(each), each(j)
#define WORDS_11(each) WORDS_10(each), each(k)
#define WORDS_12(each) WORDS_11(each), each(l)
#define WORDS_13(each) WORDS_12(each), each(m)
#define DECLARE(word) uintptr_t word
#define PASS(word) word
