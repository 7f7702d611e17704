/* The C API from C. tests/c.test.js runs this under valgrind. */
#include "check.h"

int main(void) {
  CHECK(strcmp(ccmcp_last_error(), "") == 0);
  test_text();
  test_engine();
  test_server();
  puts("passed");
  return 0;
}
