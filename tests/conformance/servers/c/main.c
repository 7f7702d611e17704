/* The server, its variants, and the handlers that only the transcripts use. */
#include "fixture.h"

ccmcp_server *server;
struct stats stats;

static void on_connect(void *data, ccmcp_str connection) {
  (void)data, (void)connection;
  stats.connects++;
}

static void on_disconnect(void *data, ccmcp_str connection) {
  (void)data, (void)connection;
  stats.disconnects++;
}

static void authenticate(void *data, const ccmcp_request *request) {
  json_t *head = parse(request->arguments);
  (void)data;
  ccmcp_reply(request->call, CCMCP_TEXT, ccmcp_cstr(text_at(head, "headers.x-user", "")));
  json_decref(head);
}

static void mark_as_seen(void *context, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  if (outcome == CCMCP_JSON) {
    json_t *result = parse(value);
    json_object_set(result, "seen", at(context, "message.method"));
    reply(call, CCMCP_JSON, result);
  } else {
    ccmcp_reply(call, CCMCP_EMPTY, ccmcp_cstr(NULL));
  }
  json_decref(context);
}

static void middleware(void *data, const ccmcp_request *request) {
  json_t *context = context_of(request->call);
  const char *wanted = text_at(context, "message.params._meta.middleware", "");
  (void)data;
  if (strcmp(wanted, "refuse") == 0) {
    ccmcp_reply(request->call, CCMCP_RPC_ERROR,
                ccmcp_cstr(JSON({"code": 4003, "message": "Refused by middleware"})));
  } else if (strcmp(wanted, "answer") == 0) {
    reply(request->call, CCMCP_JSON, json_pack("{s[o]}", "content", text_block("From middleware")));
  } else {
    check(ccmcp_proceed(request->call, mark_as_seen, json_incref(context)));
  }
  json_decref(context);
}

/* As text, so that a number of any size comes back as it came. */
static void echo(void *data, const ccmcp_request *request) {
  ccmcp_str value = ccmcp_cstr("null");
  (void)data;
  ccmcp_json_get(request->arguments, ccmcp_cstr("value"), &value);
  ccmcp_reply(request->call, CCMCP_JSON, value);
}

static void give_arguments(void *data, const ccmcp_request *request) {
  (void)data;
  reply(request->call, CCMCP_JSON, parse(request->arguments));
}

static void fail(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  (void)data;
  if (json_is_true(at(arguments, "protocol"))) {
    ccmcp_reply(
        request->call, CCMCP_RPC_ERROR,
        ccmcp_cstr(JSON({"code": 4001, "message": "Custom failure", "data": {"why":"asked"}})));
  } else {
    ccmcp_reply(request->call, CCMCP_EXCEPTION, ccmcp_cstr("secret"));
  }
  json_decref(arguments);
}

static void give_context(void *data, const ccmcp_request *request) {
  json_t *context = context_of(request->call), *meta = at(context, "message.params._meta");
  (void)data;
  reply(request->call, CCMCP_JSON,
        json_pack("{sO sO sO? sO? so}", "protocolVersion", at(context, "protocolVersion"), "method",
                  at(context, "message.method"), "client", at(context, "clientInfo.name"),
                  "principal", at(context, "principal.id"), "meta",
                  meta ? json_incref(meta) : json_object()));
  json_decref(context);
}

static void print(void *data, const ccmcp_request *request) {
  (void)data;
  printf("printed by a handler");
  ccmcp_reply(request->call, CCMCP_EMPTY, ccmcp_cstr(NULL));
}

static void touch(void *data, const ccmcp_request *request) {
  ccmcp_string uri;
  (void)data;
  check(ccmcp_json_get_string(request->arguments, ccmcp_cstr("uri"), &uri));
  check(ccmcp_server_notify_resource_updated(server, uri.text));
  ccmcp_string_free(&uri);
  ccmcp_reply(request->call, CCMCP_EMPTY, ccmcp_cstr(NULL));
}

static void go_on_too_late(void *data, ccmcp_call call) {
  (void)data;
  stats.cancelled++;
  ccmcp_progress(call, 2, -1, ccmcp_cstr(NULL));
  ccmcp_reply(call, CCMCP_TEXT, ccmcp_cstr("too late"));
}

static void wait_for_cancel(void *data, const ccmcp_request *request) {
  ccmcp_progress(request->call, 1, -1, ccmcp_cstr("waiting"));
  ccmcp_on_cancel(request->call, go_on_too_late, data);
}

static void spawn(void *data, const ccmcp_request *request) {
  int status = system("printf 'child read [%s]' \"$(cat)\"");
  (void)data;
  ccmcp_reply(request->call, status ? CCMCP_EXCEPTION : CCMCP_EMPTY, ccmcp_cstr("It failed"));
}

static void late(void *data, const ccmcp_request *request) {
  (void)data;
  ccmcp_reply(request->call, CCMCP_TEXT, ccmcp_cstr("done"));
  ccmcp_progress(request->call, 1, -1, ccmcp_cstr(NULL));
  ccmcp_log(request->call, ccmcp_cstr("error"), ccmcp_cstr("\"late\""));
  stats.effects++;
}

static void verbatim(void *data, const ccmcp_request *request) {
  ccmcp_string json;
  (void)data;
  check(ccmcp_json_get_string(request->arguments, ccmcp_cstr("json"), &json));
  ccmcp_reply(request->call, CCMCP_JSON, json.text);
  ccmcp_string_free(&json);
}

static void give_stats(void *data, const ccmcp_request *request) {
  (void)data;
  reply(request->call, CCMCP_JSON,
        json_pack("{si si si si}", "effects", stats.effects, "cancelled", stats.cancelled,
                  "connects", stats.connects, "disconnects", stats.disconnects));
}

static void say(void *data, const ccmcp_request *request) {
  json_t *params = parse(request->arguments);
  (void)data;
  reply(request->call, CCMCP_JSON, json_pack("{sO}", "say", at(params, "say")));
  json_decref(params);
}

static void add_transcript_handlers(void) {
  add_tool("echo", NULL, echo, NULL);
  add(CCMCP_TOOL, load("typed.tool.json"), give_arguments, NULL);
  add_tool("fail", NULL, fail, NULL);
  add_tool("context", NULL, give_context, NULL);
  add_tool("print", NULL, print, NULL);
  add_tool("spawn", NULL, spawn, NULL);
  add_tool("late", NULL, late, NULL);
  add_tool("verbatim", taking("json"), verbatim, NULL);
  add_tool("touch", taking("uri"), touch, NULL);
  add_tool("wait", NULL, wait_for_cancel, NULL);
  add_tool("wait_briefly", json_pack("{si}", "timeoutMs", 100), wait_for_cancel, NULL);
  add_transcript_questions();
  add(CCMCP_METHOD, json_pack("{ss}", "name", "fixture/stats"), give_stats, NULL);
  add(CCMCP_METHOD,
      json_pack("{ss so}", "name", "fixture/echo", "inputSchema", field("say", "string")), say,
      NULL);
}

int main(int argc, char **argv) {
  ccmcp_hooks hooks = {.on_connect = on_connect, .on_disconnect = on_disconnect};
  ccmcp_endpoint endpoint;

  if (argc != 3) {
    fprintf(stderr, "usage: %s OPTIONS VARIANT\n", argv[0]);
    return 2;
  }
  if (strcmp(argv[2], "middleware") == 0) hooks.middleware = middleware;
  if (strcmp(argv[2], "custom-auth") == 0) hooks.authenticate = authenticate;
  check(ccmcp_server_new(ccmcp_cstr(argv[1]), &hooks, &server));
  add_contents();
  add_notifications();
  add_questions();
  add_tasks();
  add_transcript_handlers();
  if (strcmp(argv[2], "scoped") == 0) {
    add_tool("scoped", json_pack("{s[s]}", "scopes", "secrets:read"), give_context, NULL);
  }

  check(ccmcp_server_start(server, &endpoint));
  if (endpoint.port) {
    printf("%s://127.0.0.1:%d/mcp\n", endpoint.is_secure ? "https" : "http", endpoint.port);
    fflush(stdout);
  }
  check(ccmcp_server_serve(server));
  ccmcp_server_free(server);
  return 0;
}
