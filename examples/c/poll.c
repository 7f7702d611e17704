/* A server on stdio with its own poll() loop over the bare engine. The library does no I/O here.
 *
 *   cc poll.c $(pkg-config --cflags --libs chainlesschain-mcp-static)
 */
#define _POSIX_C_SOURCE 200809L
#include <chainlesschain_mcp.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JSON(...) ccmcp_cstr(#__VA_ARGS__)

enum handler { COUNT, RESET };

static ccmcp_engine *engine;
static unsigned count;

static void check(ccmcp_result result) {
  if (result == CCMCP_OK) return;
  fprintf(stderr, "%s\n", ccmcp_last_error());
  exit(1);
}

static void run_handler(const ccmcp_event *event) {
  char json[32];
  switch (event->handler) {
  case COUNT:
    snprintf(json, sizeof json, "{\"count\":%u}", ++count);
    ccmcp_engine_complete(engine, event->call, CCMCP_JSON, ccmcp_cstr(json));
    break;
  case RESET: /* The call stays open until the user has answered. */
    ccmcp_engine_ask(engine, event->call, 1,
                     JSON({"method": "elicitation/create", "params": {"message": "Reset?"}}));
    break;
  }
}

static void finish_reset(const ccmcp_event *event) {
  ccmcp_str action;
  if (event->is_error) {
    ccmcp_engine_complete(engine, event->call, CCMCP_RPC_ERROR, event->data);
    return;
  }
  check(ccmcp_json_get(event->data, ccmcp_cstr("action"), &action));
  if (strncmp(action.data, "\"accept\"", action.len) == 0) {
    count = 0;
    ccmcp_engine_complete(engine, event->call, CCMCP_TEXT, ccmcp_cstr("Reset"));
  } else {
    ccmcp_engine_complete(engine, event->call, CCMCP_TOOL_ERROR, ccmcp_cstr("Not confirmed"));
  }
}

/* Acts on the engine's events, and gives whether the stream goes on. Writing blocks, which is the
 * simplest back-pressure; a loop with other work would queue, and call ccmcp_engine_set_writable.
 */
static bool drain(uint64_t *deadline) {
  for (;;) {
    ccmcp_event event;
    check(ccmcp_engine_poll(engine, &event));
    switch (event.type) {
    case CCMCP_EVENT_CALL: run_handler(&event); break;
    case CCMCP_EVENT_ANSWER: finish_reset(&event); break;
    case CCMCP_EVENT_WRITE: fwrite(event.data.data, 1, event.data.len, stdout); break;
    case CCMCP_EVENT_LOG:
    case CCMCP_EVENT_DIAGNOSTIC:
      fprintf(stderr, "%.*s\n", (int)event.data.len, event.data.data);
      break;
    case CCMCP_EVENT_END: return false;
    case CCMCP_EVENT_NONE: *deadline = event.deadline; return fflush(stdout) == 0;
    default: break;
    }
  }
}

static int timeout_until(uint64_t deadline) {
  uint64_t now = ccmcp_now();
  if (deadline <= now) return 0;
  return deadline - now > INT_MAX ? -1 : (int)(deadline - now);
}

int main(void) {
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  uint64_t deadline;
  ccmcp_io io;

  signal(SIGPIPE, SIG_IGN);
  check(ccmcp_engine_new(JSON({"name": "counter", "version": "1.0.0"}), ccmcp_now(), &engine));
  check(ccmcp_engine_add(engine, CCMCP_TOOL, JSON({"name": "count"}), COUNT));
  check(ccmcp_engine_add(engine, CCMCP_TOOL, JSON({"name": "reset"}), RESET));
  check(ccmcp_engine_open_stream(engine, &io));

  while (drain(&deadline)) {
    int ready = poll(&input, 1, timeout_until(deadline));
    check(ccmcp_engine_tick(engine, ccmcp_now()));
    if (ready <= 0) continue;

    char buffer[65536];
    ssize_t size = read(input.fd, buffer, sizeof buffer);
    if (size > 0) {
      check(ccmcp_engine_receive(engine, io, (ccmcp_str){buffer, (size_t)size}));
    } else if (size == 0 || errno != EINTR) {
      check(ccmcp_engine_receive_end(engine, io));
      input.fd = -1; /* From now on, poll() only waits for the deadline. */
    }
  }
  ccmcp_engine_free(engine);
  return 0;
}
