#ifndef CHECK_H
#define CHECK_H

#define _POSIX_C_SOURCE 200809L
#include <chainlesschain_mcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define S(text) ccmcp_cstr(text)
#define JSON(...) ccmcp_cstr(#__VA_ARGS__)

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition,   \
                          ccmcp_last_error()),                                                     \
                  exit(1)))
#define OK(call) CHECK((call) == CCMCP_OK)
#define FAILS(call, code, cause) CHECK((call) == (code) && strstr(ccmcp_last_error(), cause))

static inline bool contains(ccmcp_str text, const char *part) {
  size_t length = strlen(part);
  for (size_t at = 0; at + length <= text.len; at++) {
    if (memcmp(text.data + at, part, length) == 0) return true;
  }
  return false;
}

static inline bool equals(ccmcp_str text, const char *whole) {
  return text.len == strlen(whole) && contains(text, whole);
}

void test_text(void);
void test_engine(void);
void test_server(void);

#endif
