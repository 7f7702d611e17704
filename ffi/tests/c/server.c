#include "check.h"
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000 };

static ccmcp_server *server;
static ccmcp_endpoint endpoint;
/* What the callbacks last saw. */
static ccmcp_call held, cancelled, refused;
static char logged[256];

static void hold(void *data, const ccmcp_request *request) {
  int timeout_ms;
  bool is_finished;
  CHECK(data == &held);
  FAILS(ccmcp_server_turn(server, &timeout_ms, &is_finished), CCMCP_BUSY, "loop");
  held = request->call;
}

static void note_cancel(void *data, ccmcp_call call) { *(ccmcp_call *)data = call; }

static void note_refusal(void *data, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  CHECK(outcome == CCMCP_RPC_ERROR && contains(value, "\"code\""));
  *(ccmcp_call *)data = call;
}

static void note_error(void *data, ccmcp_str text) {
  snprintf(data, sizeof logged, "%.*s", (int)text.len, text.data);
}

static void pass_on(void *data, const ccmcp_request *request) {
  OK(ccmcp_proceed(request->call, NULL, data));
  FAILS(ccmcp_proceed(request->call, NULL, data), CCMCP_STALE_CALL, "call");
}

static void await_result(void *data, const ccmcp_request *request) {
  (void)data;
  OK(ccmcp_proceed(request->call, note_refusal, &refused));
}

/* Waits for the server or for `socket`, and gives whether the server has finished. */
static bool turn(int socket) {
  struct pollfd watched[] = {{endpoint.descriptor, POLLIN, 0}, {socket, POLLIN, 0}};
  int timeout_ms;
  bool is_finished;
  CHECK(poll(watched, 2, PATIENCE_MS) > 0);
  OK(ccmcp_server_turn(server, &timeout_ms, &is_finished));
  return is_finished;
}

static void begin(ccmcp_handler middleware) {
  ccmcp_hooks hooks = {.data = logged, .middleware = middleware, .on_error = note_error};
  OK(ccmcp_server_new(JSON({"transport": "http", "port": 0}), &hooks, &server));
  OK(ccmcp_server_add(server, CCMCP_TOOL, JSON({"name": "hold"}), hold, &held));
  OK(ccmcp_server_start(server, &endpoint));
}

/* Gives the client's socket, once the handler holds the call. */
static int start_call(void) {
  const char *body =
      "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"hold\"}}";
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  int client = socket(AF_INET, SOCK_STREAM, 0);
  inet_pton(AF_INET, "127.0.0.1", &address.sin_addr);
  CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
  dprintf(client,
          "POST /mcp/v1/message HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
          "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
          strlen(body), body);
  for (held = 0; !held;) turn(-1);
  return client;
}

static bool answer_has(int client, const char *part) {
  char response[2048];
  size_t length = 0;
  for (ssize_t size = -1; size != 0;) {
    turn(client);
    size = recv(client, response + length, sizeof response - length, MSG_DONTWAIT);
    if (size > 0) length += (size_t)size;
  }
  close(client);
  return contains((ccmcp_str){response, length}, part);
}

static void mistakes_are_named(void) {
  int timeout_ms;
  bool is_finished;
  FAILS(ccmcp_server_new(S("oops"), NULL, &server), CCMCP_INVALID_JSON, "options");
  FAILS(ccmcp_server_new(S("[]"), NULL, &server), CCMCP_INVALID_ARGUMENT, "object");
  FAILS(ccmcp_server_new(JSON({"host": "0.0.0.0"}), NULL, &server), CCMCP_INVALID_ARGUMENT, "auth");
  FAILS(ccmcp_server_serve(NULL), CCMCP_NULL_ARGUMENT, "server is NULL");
  ccmcp_server_free(NULL);

  OK(ccmcp_server_new(S("{}"), NULL, &server));
  FAILS(ccmcp_server_add(server, CCMCP_TOOL, S("{}"), NULL, NULL), CCMCP_NULL_ARGUMENT, "handler");
  FAILS(ccmcp_server_add(server, CCMCP_TOOL, S("{}"), hold, NULL), CCMCP_INVALID_ARGUMENT, "name");
  FAILS(ccmcp_server_remove(server, CCMCP_TOOL, S("\xff")), CCMCP_INVALID_UTF8, "key");
  FAILS(ccmcp_server_send_notification(server, S("a/b"), S("{")), CCMCP_INVALID_JSON, "params");
  FAILS(ccmcp_server_set_auth(server, JSON({"type": "bearer"})), CCMCP_INVALID_ARGUMENT, "token");
  FAILS(ccmcp_server_turn(server, &timeout_ms, &is_finished), CCMCP_INVALID_ARGUMENT,
        "not started");
  FAILS(ccmcp_reply(0, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "call 0");
  ccmcp_server_free(server);
}

static void a_taken_port_is_an_io_error(void) {
  char options[64];
  ccmcp_server *second;
  snprintf(options, sizeof options, "{\"transport\": \"http\", \"port\": %d}", endpoint.port);
  OK(ccmcp_server_new(S(options), NULL, &second));
  FAILS(ccmcp_server_serve(second), CCMCP_IO_ERROR, "cannot listen");
  ccmcp_server_free(second);
}

static void *answer_from_thread(void *data) {
  OK(ccmcp_server_add(server, CCMCP_PROMPT, JSON({"name": "late"}), hold, &held));
  OK(ccmcp_reply(held, CCMCP_TEXT, S("From a thread")));
  return data;
}

static void a_call_is_answered_from_any_thread_once(void) {
  pthread_t thread;
  int client = start_call();
  OK(ccmcp_on_cancel(held, note_cancel, &cancelled));
  FAILS(ccmcp_proceed(held, NULL, NULL), CCMCP_INVALID_ARGUMENT, "middleware");
  CHECK(pthread_create(&thread, NULL, answer_from_thread, NULL) == 0);
  CHECK(answer_has(client, "From a thread"));
  pthread_join(thread, NULL);
  FAILS(ccmcp_reply(held, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "answered");
  CHECK(cancelled != held);
}

static void a_refused_value_still_ends_the_call(void) {
  int client = start_call();
  OK(ccmcp_reply(held, CCMCP_JSON, S("{\"x\": nan}")));
  CHECK(answer_has(client, "invalid result") && strstr(logged, "column 8"));
  client = start_call();
  FAILS(ccmcp_reply(held, CCMCP_TEXT, S("\xff")), CCMCP_INVALID_UTF8, "value");
  CHECK(answer_has(client, "invalid result"));
  client = start_call();
  FAILS(ccmcp_reply(held, 99, S(NULL)), CCMCP_INVALID_ARGUMENT, "99");
  CHECK(answer_has(client, "99 is not a ccmcp_outcome"));
}

static void an_exception_goes_only_to_the_log(void) {
  int client = start_call();
  OK(ccmcp_reply(held, CCMCP_EXCEPTION, S("secret\nline")));
  CHECK(!answer_has(client, "secret") && strstr(logged, "secret\\nline"));
}

static void a_client_that_goes_away_cancels(void) {
  int client = start_call();
  OK(ccmcp_on_cancel(held, note_cancel, &cancelled));
  setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  close(client);
  while (cancelled != held) turn(-1);
  FAILS(ccmcp_reply(held, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "cancelled");
}

static void freeing_the_server_ends_its_calls(void) {
  int client = start_call();
  OK(ccmcp_on_cancel(held, note_cancel, &cancelled));
  OK(ccmcp_ask(held, JSON({"method": "roots/list"}), note_refusal, &refused));
  ccmcp_server_free(server);
  CHECK(cancelled == held && refused == held);
  FAILS(ccmcp_reply(held, CCMCP_TEXT, S("late")), CCMCP_STALE_CALL, "cancelled");
  close(client);
}

static void freeing_the_server_resumes_its_middleware(void) {
  begin(await_result);
  int client = start_call();
  refused = 0;
  ccmcp_server_free(server);
  CHECK(refused != 0);
  FAILS(ccmcp_reply(refused, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "cancelled");
  close(client);
}

void test_server(void) {
  mistakes_are_named();

  begin(NULL);
  FAILS(ccmcp_server_start(server, NULL), CCMCP_INVALID_ARGUMENT, "started before");
  a_taken_port_is_an_io_error();
  a_call_is_answered_from_any_thread_once();
  a_refused_value_still_ends_the_call();
  an_exception_goes_only_to_the_log();
  a_client_that_goes_away_cancels();
  freeing_the_server_ends_its_calls();

  freeing_the_server_resumes_its_middleware();

  begin(pass_on);
  a_call_is_answered_from_any_thread_once();
  OK(ccmcp_server_stop(server));
  while (!turn(-1)) continue;
  ccmcp_server_free(server);
}
