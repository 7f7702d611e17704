/* The benchmark server in C: `bench stdio | http PORT`. */
#include <chainlesschain_mcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON(...) #__VA_ARGS__

static const char ECHO[] = JSON({
  "name": "echo",
  "description": "Return the message",
  "inputSchema": {
    "type": "object",
    "properties": {"message": {"type": "string"}},
    "required": ["message"]
  }
});

static const char SEARCH[] = JSON({
  "name": "%s",
  "description": "Find rows that match a query",
  "inputSchema": {
    "type": "object",
    "properties": {
      "query": {"type": "string", "minLength": 1},
      "limit": {"type": "integer", "minimum": 1, "maximum": 100},
      "tags": {"type": "array", "items": {"type": "string"}}
    },
    "required": ["query", "limit", "tags"]
  },
  "outputSchema": {
    "type": "object",
    "properties": {
      "rows": {
        "type": "array",
        "items": {
          "type": "object",
          "properties": {
            "id": {"type": "integer"},
            "title": {"type": "string"},
            "score": {"type": "number"},
            "tags": {"type": "array", "items": {"type": "string"}}
          },
          "required": ["id", "title", "score", "tags"]
        }
      }
    },
    "required": ["rows"]
  }
});

static void check(ccmcp_result result) {
  if (result == CCMCP_OK) return;
  fprintf(stderr, "%s\n", ccmcp_last_error());
  exit(1);
}

static ccmcp_str argument(const ccmcp_request *request, const char *name) {
  ccmcp_str json;
  check(ccmcp_json_get(request->arguments, ccmcp_cstr(name), &json));
  return json;
}

static void echo(void *data, const ccmcp_request *request) {
  ccmcp_string message;
  (void)data;
  check(ccmcp_json_get_string(request->arguments, ccmcp_cstr("message"), &message));
  ccmcp_reply(request->call, CCMCP_TEXT, message.text);
  ccmcp_string_free(&message);
}

static void search(void *data, const ccmcp_request *request) {
  enum { ROW_OVERHEAD = 96 };
  ccmcp_str query = argument(request, "query"), tags = argument(request, "tags");
  int limit = (int)strtod(argument(request, "limit").data, NULL);
  char *json = malloc((size_t)limit * (query.len + tags.len + ROW_OVERHEAD)), *end = json;
  (void)data;
  if (!json) {
    ccmcp_reply(request->call, CCMCP_EXCEPTION, ccmcp_cstr("out of memory"));
    return;
  }
  /* The query is a JSON string already: the title goes on in place of its closing quote. */
  for (int id = 0; id < limit; id++) {
    ccmcp_number score;
    check(ccmcp_json_number(1.0 / (id + 2), &score));
    end += sprintf(end, "%s{\"id\":%d,\"title\":%.*s %d\",\"score\":%s,\"tags\":%.*s}",
                   id ? "," : "{\"rows\":[", id, (int)query.len - 1, query.data, id, score.text,
                   (int)tags.len, tags.data);
  }
  end += sprintf(end, "]}");
  ccmcp_reply(request->call, CCMCP_JSON, (ccmcp_str){json, (size_t)(end - json)});
  free(json);
}

static void add_search(ccmcp_server *server, const char *name) {
  char definition[sizeof SEARCH + 32];
  snprintf(definition, sizeof definition, SEARCH, name);
  check(ccmcp_server_add(server, CCMCP_TOOL, ccmcp_cstr(definition), search, NULL));
}

int main(int argc, char **argv) {
  const char *fillers = getenv("BENCH_FILLERS");
  char options[160] = JSON({"name": "bench", "version": "1.0.0"});
  ccmcp_server *server;

  if (argc == 3 && strcmp(argv[1], "http") == 0) {
    snprintf(options, sizeof options,
             JSON({"name": "bench", "version": "1.0.0", "transport": "http", "port": %d,
                   "rateLimit": {"enabled": false}}),
             atoi(argv[2]));
  }
  check(ccmcp_server_new(ccmcp_cstr(options), NULL, &server));
  check(ccmcp_server_add(server, CCMCP_TOOL, ccmcp_cstr(ECHO), echo, NULL));
  add_search(server, "search");
  for (int index = 0; fillers && index < atoi(fillers); index++) {
    char name[32];
    snprintf(name, sizeof name, "filler_%d", index);
    add_search(server, name);
  }
  check(ccmcp_server_serve(server));
  ccmcp_server_free(server);
  return 0;
}
