#include "check.h"

#include <float.h>
#include <math.h>

static void members_are_found_as_the_schema_saw_them(void) {
  ccmcp_str object = JSON({"n": 1, "inner": {"n": 2}, "n": 9007199254740993, "none": null}), found;
  OK(ccmcp_json_get(object, S("n"), &found));
  CHECK(equals(found, "9007199254740993"));
  FAILS(ccmcp_json_get(object, S("absent"), &found), CCMCP_NOT_FOUND, "\"absent\"");
  FAILS(ccmcp_json_get(object, S("none"), &found), CCMCP_NOT_FOUND, "\"none\"");
  FAILS(ccmcp_json_get(S("{\"n\": 1,"), S("n"), &found), CCMCP_INVALID_JSON, "object");
  CHECK(equals(found, "9007199254740993"));
  FAILS(ccmcp_json_get(object, S("n"), NULL), CCMCP_NULL_ARGUMENT, "json is NULL");
}

static void strings_are_decoded_and_quoted(void) {
  ccmcp_str object = S("{\"s\": \"a\\u0000\\n\\u00e9\", \"n\": 1}");
  ccmcp_string text, json;
  ccmcp_number number;
  OK(ccmcp_json_get_string(object, S("s"), &text));
  CHECK(text.text.len == 5 && memcmp(text.text.data, "a\0\n\xc3\xa9", 6) == 0);
  OK(ccmcp_json_quote(text.text, &json));
  CHECK(strcmp(json.text.data, "\"a\\u0000\\n\xc3\xa9\"") == 0);
  ccmcp_string_free(&json);
  ccmcp_string_free(&text);
  ccmcp_string_free(&text);
  ccmcp_string_free(NULL);

  OK(ccmcp_json_quote(S(NULL), &json));
  CHECK(equals(json.text, "\"\""));
  ccmcp_string_free(&json);
  FAILS(ccmcp_json_get_string(object, S("n"), &text), CCMCP_INVALID_ARGUMENT, "expected a string");
  OK(ccmcp_json_number(0.1, &number));
  CHECK(strcmp(number.text, "0.1") == 0);
  OK(ccmcp_json_number(-100, &number));
  CHECK(strcmp(number.text, "-100") == 0);
  OK(ccmcp_json_number(-DBL_MIN, &number));
  CHECK(strcmp(number.text, "-2.2250738585072014e-308") == 0);
  FAILS(ccmcp_json_number(NAN, &number), CCMCP_INVALID_ARGUMENT, "cannot hold NaN");
  FAILS(ccmcp_json_quote(S("\xff\xfe"), &json), CCMCP_INVALID_UTF8, "text");
  FAILS(ccmcp_json_quote(((ccmcp_str){NULL, 3}), &json), CCMCP_NULL_ARGUMENT, "text is NULL");
}

void test_text(void) {
  members_are_found_as_the_schema_saw_them();
  strings_are_decoded_and_quoted();
}
