/* The tools for the Tasks extension. */
#include "fixture.h"

static void greet(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  (void)data;
  reply(request->call, CCMCP_JSON, json_sprintf("Hello, %s!", text_at(arguments, "name", "")));
  json_decref(arguments);
}

/* Progress on a call that was cancelled is refused, which ends the work. */
static void compute(ccmcp_call call) {
  ccmcp_string json;
  if (ccmcp_context(call, &json) != CCMCP_OK) return;
  json_t *context = parse(json.text);
  double seconds = json_number_value(at(context, "message.params.arguments.seconds"));
  json_decref(context);
  ccmcp_string_free(&json);
  for (int step = 0; !ccmcp_progress(call, 0, seconds, ccmcp_cstr(NULL)) && step < seconds * 20;
       step++) {
    pause_briefly();
  }
}

static void fail_job(void *data, const ccmcp_request *request) {
  (void)data;
  ccmcp_reply(request->call, CCMCP_TOOL_ERROR, ccmcp_cstr("The job failed"));
}

static void break_job(void *data, const ccmcp_request *request) {
  (void)data;
  ccmcp_reply(request->call, CCMCP_RPC_ERROR,
              ccmcp_cstr(JSON({"code": 4001, "message": "The job broke"})));
}

void add_tasks(void) {
  static const job computing = {compute, 0};
  add_tool("greet", NULL, greet, NULL);
  add_tool("slow_compute",
           json_pack("{sb so}", "task", true, "inputSchema", field("seconds", "number")), on_thread,
           &computing);
  add_tool("failing_job", json_pack("{ss}", "task", "required"), fail_job, NULL);
  add_tool("protocol_error_job", json_pack("{sb}", "task", true), break_job, NULL);
  add_task_questions();
}
