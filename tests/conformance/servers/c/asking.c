/* Handlers that ask the client. */
#include "fixture.h"

static json_t *form(const char *message, json_t *schema) {
  return json_pack("{ss s{ss so}}", "method", "elicitation/create", "params", "message", message,
                   "requestedSchema", schema);
}

static json_t *name_form(const char *message) { return form(message, field("name", "string")); }

static json_t *sampling(const char *prompt, int max_tokens) {
  json_t *params = messages(text_block(prompt), NULL);
  json_object_set_new(params, "maxTokens", json_integer(max_tokens));
  return json_pack("{ss so}", "method", "sampling/createMessage", "params", params);
}

static json_t *roots(void) { return json_pack("{ss s{}}", "method", "roots/list", "params"); }

static ccmcp_result ask(ccmcp_call call, json_t *question, ccmcp_continuation answered,
                        const void *data) {
  char *json = json_dumps(question, JSON_COMPACT);
  ccmcp_result result = ccmcp_ask(call, ccmcp_cstr(json), answered, (void *)data);
  free(json);
  json_decref(question);
  return result;
}

/* Awaited questions. */

/* The answer, or NULL once its error has ended the call. */
static json_t *answer_or_fail(ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  if (outcome == CCMCP_JSON) return parse(value);
  ccmcp_reply(call, outcome, value);
  return NULL;
}

static void report_sample(void *data, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  json_t *answer = answer_or_fail(call, outcome, value);
  (void)data;
  if (answer)
    reply(call, CCMCP_JSON, json_sprintf("LLM response: %s", text_at(answer, "content.text", "")));
  json_decref(answer);
}

static void report_name(void *data, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  json_t *answer = answer_or_fail(call, outcome, value);
  (void)data;
  if (answer) reply(call, CCMCP_JSON, json_pack("O?", at(answer, "content.name")));
  json_decref(answer);
}

static void report_form(void *lead, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  json_t *answer = answer_or_fail(call, outcome, value);
  if (!answer) return;
  char *content = json_dumps(at(answer, "content"), JSON_COMPACT);
  reply(call, CCMCP_JSON,
        json_sprintf("%s: action=%s, content=%s", (char *)lead, text_at(answer, "action", ""),
                     content ? content : "{}"));
  free(content);
  json_decref(answer);
}

static void sample(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  ask(request->call, sampling(text_at(arguments, "prompt", "Hello"), 100), report_sample, data);
  json_decref(arguments);
}

static void ask_name(void *data, const ccmcp_request *request) {
  ask(request->call, name_form("Name?"), report_name, data);
}

static void ask_user(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  json_t *schema = parse(ccmcp_cstr(JSON({
    "type": "object",
    "properties": {"username": {"type": "string"}, "email": {"type": "string"}},
    "required": ["username", "email"]
  })));
  (void)data;
  ask(request->call, form(text_at(arguments, "message", ""), schema), report_form, "User response");
  json_decref(arguments);
}

static void ask_from_file(void *message_and_file, const ccmcp_request *request) {
  const char **texts = message_and_file;
  ask(request->call, form(texts[0], load(texts[1])), report_form, "Elicitation completed");
}

/* Returned questions. */

static void require(ccmcp_call call, json_t *requests, const char *state) {
  reply(call, CCMCP_INPUT_REQUIRED, json_pack("{so ss*}", "requests", requests, "state", state));
}

static json_t *name_request(void) {
  return json_pack("{so}", "user_name", name_form("What is your name?"));
}

static json_t *capital_request(void) {
  return json_pack("{so}", "capital_question", sampling("What is the capital of France?", 100));
}

static json_t *roots_request(void) { return json_pack("{so}", "client_roots", roots()); }

static json_t *confirm_request(void) {
  return json_pack("{so}", "confirm", form("Please confirm", field("ok", "boolean")));
}

static json_t *three_requests(void) {
  json_t *requests = name_request();
  json_object_set_new(requests, "greeting", sampling("Generate a greeting", 50));
  json_object_update_new(requests, roots_request());
  return requests;
}

static json_t *context_request(void) {
  return json_pack("{so}", "user_context",
                   form("What context should the prompt use?", field("context", "string")));
}

/* The result is the part of the inputs at `path`, written into `format` if there is one. */
typedef struct {
  const char *suffix;
  json_t *(*requests)(void);
  const char *state, *path, *format;
} round_trip;

static void one_round(void *data, const ccmcp_request *request) {
  const round_trip *trip = data;
  json_t *inputs = parse(request->inputs);
  if (!inputs) {
    require(request->call, trip->requests(), trip->state);
  } else if (trip->format) {
    reply(request->call, CCMCP_JSON,
          json_sprintf(trip->format, text_at(inputs, trip->path, "nobody")));
  } else {
    reply(request->call, CCMCP_JSON, json_pack("O?", at(inputs, trip->path)));
  }
  json_decref(inputs);
}

static void two_rounds(void *data, const ccmcp_request *request) {
  json_t *inputs = parse(request->inputs), *answers = at(inputs, "inputResponses");
  (void)data;
  if (at(answers, "step2")) {
    reply(request->call, CCMCP_JSON,
          json_sprintf("%s likes %s", text_at(inputs, "state", ""),
                       text_at(answers, "step2.content.color", "")));
  } else if (at(answers, "step1")) {
    json_t *color = form("Step 2: What is your favorite color?", field("color", "string"));
    require(request->call, json_pack("{so}", "step2", color),
            text_at(answers, "step1.content.name", "nobody"));
  } else {
    require(request->call, json_pack("{so}", "step1", name_form("Step 1: What is your name?")),
            "nobody");
  }
  json_decref(inputs);
}

static void ask_what_is_supported(void *data, const ccmcp_request *request) {
  json_t *context = context_of(request->call);
  bool can_elicit = at(context, "clientCapabilities.elicitation");
  (void)data;
  if (request->inputs.len) {
    give_text("done", request);
  } else {
    require(request->call, can_elicit ? name_request() : capital_request(), NULL);
  }
  json_decref(context);
}

void add_questions(void) {
  static const char *defaults[] = {"Defaults", "defaults.schema.json"};
  static const char *enums[] = {"Enums", "enums.schema.json"};
  static const round_trip trips[] = {
      {"elicitation", name_request, NULL, "inputResponses.user_name.content.name", "Hello, %s!"},
      {"sampling", capital_request, NULL, "inputResponses.capital_question.content.text", NULL},
      {"list_roots", roots_request, NULL, "inputResponses.client_roots", NULL},
      {"request_state", confirm_request, "state-ok", "state", NULL},
      {"tampered_state", confirm_request, "state-ok", "state", NULL},
      {"multiple_inputs", three_requests, "state-ok", "inputResponses", NULL},
  };
  static const round_trip prompt = {NULL, context_request, NULL,
                                    "inputResponses.user_context.content.context", "Context: %s"};

  add_tool("test_sampling", taking("prompt"), sample, NULL);
  add_tool("test_missing_capability", NULL, sample, NULL);
  add_tool("test_streaming_elicitation", NULL, ask_name, NULL);
  add_tool("test_elicitation", taking("message"), ask_user, NULL);
  add_tool("test_elicitation_sep1034_defaults", NULL, ask_from_file, defaults);
  add_tool("test_elicitation_sep1330_enums", NULL, ask_from_file, enums);

  for (size_t index = 0; index < sizeof trips / sizeof *trips; index++) {
    char name[64];
    snprintf(name, sizeof name, "test_input_required_result_%s", trips[index].suffix);
    add_tool(name, NULL, one_round, &trips[index]);
  }
  add_tool("test_input_required_result_multi_round", NULL, two_rounds, NULL);
  add_tool("test_input_required_result_capabilities", NULL, ask_what_is_supported, NULL);
  add_prompt("test_input_required_result_prompt", NULL, one_round, &prompt);
}

/* The transcripts. Each question holds a reference to its call's `{ together, first, second }`. */

static void ask_for(const char *key, ccmcp_call call, json_t *names);

static void note_name(const char *key, json_t *names, ccmcp_call call, json_t *answer) {
  if (answer)
    json_object_set_new(names, key, json_string(text_at(answer, "content.name", "nobody")));
  if (at(names, "first") && at(names, "second")) {
    reply(call, CCMCP_JSON,
          json_sprintf("%s and %s", text_at(names, "first", ""), text_at(names, "second", "")));
  } else if (answer && !json_is_true(at(names, "together"))) {
    ask_for("second", call, names);
  }
  json_decref(answer);
  json_decref(names);
}

static void note_first(void *names, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  note_name("first", names, call, answer_or_fail(call, outcome, value));
}

static void note_second(void *names, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  note_name("second", names, call, answer_or_fail(call, outcome, value));
}

static void ask_for(const char *key, ccmcp_call call, json_t *names) {
  bool is_first = strcmp(key, "first") == 0;
  json_t *question = name_form(is_first ? "First?" : "Second?");
  if (ask(call, question, is_first ? note_first : note_second, names) == CCMCP_OK)
    json_incref(names);
}

static void ask_twice(void *always_together, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  bool together = always_together || json_is_true(at(arguments, "together"));
  json_t *names = json_pack("{sb}", "together", together);
  stats.effects++;
  ask_for("first", request->call, names);
  if (together) ask_for("second", request->call, names);
  json_decref(names);
  json_decref(arguments);
}

static void report_or_catch(void *data, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  json_t *answer = parse(value), *result;
  (void)data;
  if (outcome == CCMCP_RPC_ERROR) {
    result = json_sprintf("caught %d", (int)json_integer_value(at(answer, "code")));
  } else if (at(answer, "roots")) {
    result = json_pack("{sO}", "roots", at(answer, "roots"));
  } else {
    result = json_incref(at(answer, "action"));
  }
  reply(call, CCMCP_JSON, result);
  json_decref(answer);
}

static void ask_or_catch(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments), *url = at(arguments, "url");
  json_t *question = url ? json_pack("{ss s{ss ss sO}}", "method", "elicitation/create", "params",
                                     "mode", "url", "message", "Sign in", "url", url)
                         : roots();
  ask(request->call, question, report_or_catch, data);
  json_decref(arguments);
}

static void report_deletion(void *data, ccmcp_call call, ccmcp_outcome outcome, ccmcp_str value) {
  json_t *answer = answer_or_fail(call, outcome, value);
  bool is_confirmed = json_is_true(at(answer, "content.confirm"));
  (void)data;
  if (answer) ccmcp_reply(call, CCMCP_TEXT, ccmcp_cstr(is_confirmed ? "deleted" : "kept"));
  json_decref(answer);
}

static void confirm_delete(void *data, const ccmcp_request *request) {
  ask(request->call, form("Delete?", field("confirm", "boolean")), report_deletion, data);
}

void add_task_questions(void) {
  static const round_trip greeting = {NULL, name_request, NULL,
                                      "inputResponses.user_name.content.name", "Hello, %s!"};
  add_tool("confirm_delete", json_pack("{sb}", "task", true), confirm_delete, NULL);
  add_tool("multi_input", json_pack("{sb}", "task", true), ask_twice, "together");
  add_tool("test_tool_with_task", json_pack("{ss}", "task", "required"), one_round, &greeting);
}

void add_transcript_questions(void) {
  add_tool("ask_twice", NULL, ask_twice, NULL);
  add_tool("ask_or_catch", NULL, ask_or_catch, NULL);
  add_resource("asking", "text/plain", ask_name, NULL);
}
