/* Tools that take their time on threads of their own, and tools that change the lists. */
#include "fixture.h"
#include <pthread.h>
#include <time.h>

void pause_briefly(void) { nanosleep(&(struct timespec){0, 50 * 1000 * 1000}, NULL); }

static void log_thrice(ccmcp_call call) {
  ccmcp_log(call, ccmcp_cstr("info"), ccmcp_cstr(JSON("Tool execution started")));
  pause_briefly();
  ccmcp_log(call, ccmcp_cstr("info"), ccmcp_cstr(JSON("Tool processing data")));
  pause_briefly();
  ccmcp_log(call, ccmcp_cstr("info"), ccmcp_cstr(JSON("Tool execution completed")));
}

static void report_progress(ccmcp_call call) {
  for (int done = 0; done <= 100; done += 50) {
    if (done) pause_briefly();
    ccmcp_progress(call, done, 100, ccmcp_cstr(NULL));
  }
}

static void close_stream(ccmcp_call call) {
  ccmcp_close_stream(call);
  pause_briefly();
  pause_briefly();
}

static void *run_job(void *data) {
  job own = *(job *)data;
  free(data);
  own.work(own.call);
  ccmcp_reply(own.call, CCMCP_TEXT, ccmcp_cstr("done"));
  return NULL;
}

void on_thread(void *model, const ccmcp_request *request) {
  pthread_t thread;
  job *own = malloc(sizeof *own);
  if (!own) abort();
  *own = (job){((job *)model)->work, request->call};
  if (pthread_create(&thread, NULL, run_job, own) != 0) abort();
  pthread_detach(thread);
}

static void toggle(void *data, const ccmcp_request *request) {
  ccmcp_kind kind = *(ccmcp_kind *)data;
  if (ccmcp_server_remove(server, kind, ccmcp_cstr("dynamic")) == CCMCP_NOT_FOUND) {
    (kind == CCMCP_TOOL ? add_tool : add_prompt)("dynamic", NULL, give_text, "dynamic");
  }
  ccmcp_reply(request->call, CCMCP_EMPTY, ccmcp_cstr(NULL));
}

void add_notifications(void) {
  static const job logging = {log_thrice, 0}, progress = {report_progress, 0},
                   reconnection = {close_stream, 0};
  static const ccmcp_kind tool = CCMCP_TOOL, prompt = CCMCP_PROMPT;
  add_tool("test_tool_with_logging", NULL, on_thread, &logging);
  add_tool("test_logging_tool", NULL, on_thread, &logging);
  add_tool("test_tool_with_progress", NULL, on_thread, &progress);
  add_tool("test_reconnection", NULL, on_thread, &reconnection);
  add_tool("test_trigger_tool_change", NULL, toggle, &tool);
  add_tool("test_trigger_prompt_change", NULL, toggle, &prompt);
}
