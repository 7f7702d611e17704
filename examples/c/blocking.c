/* A server on stdio that leaves the loop to the library.
 *
 *   cc blocking.c $(pkg-config --cflags --libs chainlesschain-mcp-static)
 */
#include <chainlesschain_mcp.h>
#include <stdio.h>

#define JSON(...) ccmcp_cstr(#__VA_ARGS__)

static void shout(void *data, const ccmcp_request *request) {
  ccmcp_string words;
  (void)data;
  if (ccmcp_json_get_string(request->arguments, ccmcp_cstr("words"), &words) != CCMCP_OK) {
    ccmcp_reply(request->call, CCMCP_EXCEPTION, ccmcp_cstr(ccmcp_last_error()));
    return;
  }
  printf("Shouting %zu bytes\n", words.text.len); /* This goes to standard error. */

  char *letters = (char *)words.text.data; /* A ccmcp_string is ours to change. */
  for (size_t at = 0; at < words.text.len; at++) {
    if (letters[at] >= 'a' && letters[at] <= 'z') letters[at] += 'A' - 'a';
  }
  ccmcp_reply(request->call, CCMCP_TEXT, words.text);
  ccmcp_string_free(&words);
}

int main(void) {
  ccmcp_str options = JSON({"name": "shouter", "version": "1.0.0"});
  ccmcp_str tool = JSON({
    "name": "shout",
    "description": "Repeats words in capitals",
    "inputSchema": {"properties": {"words": {"type": "string"}}, "required": ["words"]}
  });
  ccmcp_server *server = NULL;
  bool has_failed = ccmcp_server_new(options, NULL, &server) ||
                    ccmcp_server_add(server, CCMCP_TOOL, tool, shout, NULL) ||
                    ccmcp_server_serve(server);
  if (has_failed) fprintf(stderr, "%s\n", ccmcp_last_error());
  ccmcp_server_free(server);
  return has_failed;
}
