/* An HTTP server inside a libuv loop, with no thread of the library's. Its tool answers later, from
 * a timer. It prints its URL, and stops on SIGTERM.
 *
 *   cc libuv.c $(pkg-config --cflags --libs chainlesschain-mcp-static libuv)
 */
#define _POSIX_C_SOURCE 200809L
#include <chainlesschain_mcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#define JSON(...) ccmcp_cstr(#__VA_ARGS__)

static ccmcp_server *server;
static uv_poll_t watcher;
static uv_timer_t deadline;
static uv_signal_t terminate;

static void check(ccmcp_result result) {
  if (result == CCMCP_OK) return;
  fprintf(stderr, "%s\n", ccmcp_last_error());
  exit(1);
}

/* The tool. */

typedef struct {
  uv_timer_t timer;
  ccmcp_call call;
} nap;

static void free_nap(uv_handle_t *timer) { free(timer); }

static void wake_up(uv_timer_t *timer) {
  ccmcp_reply(((nap *)timer)->call, CCMCP_TEXT, ccmcp_cstr("Awake"));
  uv_close((uv_handle_t *)timer, free_nap);
}

static void cancel_nap(void *timer, ccmcp_call call) {
  (void)call;
  fprintf(stderr, "A nap was cancelled\n");
  uv_close(timer, free_nap);
}

static void take_nap(void *loop, const ccmcp_request *request) {
  ccmcp_str ms;
  nap *own = malloc(sizeof *own);
  if (!own) {
    ccmcp_reply(request->call, CCMCP_EXCEPTION, ccmcp_cstr("out of memory"));
    return;
  }
  check(ccmcp_json_get(request->arguments, ccmcp_cstr("ms"), &ms)); /* The schema requires it. */
  own->call = request->call;
  uv_timer_init(loop, &own->timer);
  uv_timer_start(&own->timer, wake_up, (uint64_t)strtod(ms.data, NULL), 0);
  ccmcp_on_cancel(request->call, cancel_nap, own);
  ccmcp_progress(request->call, 0, -1, ccmcp_cstr("Asleep"));
}

/* The loop: a turn whenever the descriptor is readable or the timeout has passed. */

static void turn(uv_timer_t *timer) {
  int timeout_ms;
  bool is_finished;
  check(ccmcp_server_turn(server, &timeout_ms, &is_finished));
  if (is_finished) {
    uv_close((uv_handle_t *)&watcher, NULL);
    uv_close((uv_handle_t *)&deadline, NULL);
    uv_close((uv_handle_t *)&terminate, NULL);
  } else if (timeout_ms < 0) {
    uv_timer_stop(timer);
  } else {
    uv_timer_start(timer, turn, (uint64_t)timeout_ms, 0);
  }
}

static void on_readable(uv_poll_t *handle, int status, int events) {
  (void)handle, (void)status, (void)events;
  turn(&deadline);
}

static void on_signal(uv_signal_t *handle, int number) {
  (void)handle, (void)number;
  ccmcp_server_stop(server);
}

int main(void) {
  uv_loop_t *loop = uv_default_loop();
  ccmcp_str options = JSON({"name": "napper", "version": "1.0.0", "transport": "http", "port": 0});
  ccmcp_str tool = JSON({
    "name": "nap",
    "description": "Answers after a while",
    "inputSchema": {
      "properties": {"ms": {"type": "integer", "minimum": 0, "maximum": 3600000}},
      "required": ["ms"]
    }
  });
  ccmcp_endpoint endpoint;

  check(ccmcp_server_new(options, NULL, &server));
  check(ccmcp_server_add(server, CCMCP_TOOL, tool, take_nap, loop));
  check(ccmcp_server_start(server, &endpoint));

  uv_timer_init(loop, &deadline);
  uv_poll_init(loop, &watcher, endpoint.descriptor);
  uv_poll_start(&watcher, UV_READABLE, on_readable);
  uv_signal_init(loop, &terminate);
  uv_signal_start(&terminate, on_signal, SIGTERM);

  printf("http://127.0.0.1:%d/mcp\n", endpoint.port);
  fflush(stdout);
  uv_run(loop, UV_RUN_DEFAULT);
  ccmcp_server_free(server);
  return uv_loop_close(loop) != 0;
}
