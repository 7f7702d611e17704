#include "check.h"

#define CALL_TOOL \
  JSON({"jsonrpc":"2.0","id":1,"method":"tools/call", \
        "params":{"name":"t","arguments":{"a":1},"_meta":{"progressToken":7}}})

static ccmcp_engine *engine;

static ccmcp_event next(ccmcp_event_type type) {
  ccmcp_event event;
  OK(ccmcp_engine_poll(engine, &event));
  if (event.type != type)
    fprintf(stderr, "event %d: %.*s\n", event.type, (int)event.data.len, event.data.data);
  CHECK(event.type == type);
  return event;
}

static void writes(const char *part) { CHECK(contains(next(CCMCP_EVENT_WRITE).data, part)); }

static void begin(ccmcp_str options) {
  OK(ccmcp_engine_new(options, 1000, &engine));
  OK(ccmcp_engine_add(engine, CCMCP_TOOL, JSON({"name": "t", "timeoutMs": 50}), 42));
}

static void send_line(ccmcp_io io, ccmcp_str line) {
  OK(ccmcp_engine_receive(engine, io, line));
  OK(ccmcp_engine_receive(engine, io, S("\n")));
}

static ccmcp_io open_session(void) {
  ccmcp_io io;
  OK(ccmcp_engine_open_stream(engine, &io));
  CHECK(contains(next(CCMCP_EVENT_CONNECTED).data, "\"kind\":\"stream\""));
  send_line(io, JSON({"jsonrpc":"2.0","id":0,"method":"initialize",
                      "params":{"protocolVersion":"2025-11-25","capabilities":{},
                                "clientInfo":{"name":"tester","version":"1"}}}));
  writes("serverInfo");
  send_line(io, JSON({"jsonrpc":"2.0","method":"notifications/initialized"}));
  next(CCMCP_EVENT_NONE);
  return io;
}

static ccmcp_call start_call(ccmcp_io io) {
  send_line(io, CALL_TOOL);
  ccmcp_event event = next(CCMCP_EVENT_CALL);
  CHECK(event.handler == 42 && equals(event.data, "{\"a\":1}") && !event.inputs.len);
  return event.call;
}

static void mistakes_are_named(void) {
  ccmcp_event event;
  engine = NULL;
  FAILS(ccmcp_engine_new(S("{"), 0, &engine), CCMCP_INVALID_JSON, "options");
  FAILS(ccmcp_engine_new(JSON({"nmae": "x"}), 0, &engine), CCMCP_INVALID_ARGUMENT, "name");
  FAILS(ccmcp_engine_new(S("{}"), 0, NULL), CCMCP_NULL_ARGUMENT, "engine is NULL");
  FAILS(ccmcp_engine_new(JSON({"cluster": {"url": "redis://127.0.0.1:1",
                                           "secret": "0123456789abcdef0123456789abcdef"}}),
                         0, &engine),
        CCMCP_INVALID_ARGUMENT, "needs ccmcp_server");
  CHECK(engine == NULL);
  FAILS(ccmcp_engine_poll(NULL, &event), CCMCP_NULL_ARGUMENT, "engine is NULL");
  ccmcp_engine_free(NULL);

  begin(S("{}"));
  FAILS(ccmcp_engine_poll(engine, NULL), CCMCP_NULL_ARGUMENT, "event is NULL");
  FAILS(ccmcp_engine_add(engine, 99, S("{}"), 0), CCMCP_INVALID_ARGUMENT, "99 is not a ccmcp_kind");
  FAILS(ccmcp_engine_add(engine, CCMCP_TOOL, JSON({"name": "t"}), 0), CCMCP_INVALID_ARGUMENT,
                         "already");
  FAILS(ccmcp_engine_remove(engine, CCMCP_PROMPT, S("t")), CCMCP_NOT_FOUND, "not registered");
  FAILS(ccmcp_engine_complete(engine, 12345, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "12345");
  OK(ccmcp_engine_receive(engine, 12345, S("ignored\n")));
  CHECK(next(CCMCP_EVENT_NONE).deadline == UINT64_MAX);
  ccmcp_engine_free(engine);
}

static void a_call_ends_once(void) {
  ccmcp_string context;
  begin(S("{}"));
  ccmcp_io io = open_session();
  ccmcp_call call = start_call(io);

  OK(ccmcp_engine_context(engine, call, &context));
  CHECK(contains(context.text, "tester"));
  ccmcp_string_free(&context);
  OK(ccmcp_engine_progress(engine, call, 1, -1, S(NULL)));
  writes("{\"progressToken\":7,\"progress\":1}");
  OK(ccmcp_engine_log(engine, call, S("error"), S("[1]")));
  writes("\"data\":[1]");
  FAILS(ccmcp_engine_log(engine, call, S("loud"), S("1")), CCMCP_INVALID_ARGUMENT, "loud");
  OK(ccmcp_engine_ask(engine, call, 5, JSON({"method": "roots/list"})));
  ccmcp_event answer = next(CCMCP_EVENT_ANSWER);
  CHECK(answer.call == call && answer.question == 5 && answer.is_error &&
        contains(answer.data, "roots"));
  FAILS(ccmcp_reply(call, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "call");

  OK(ccmcp_engine_complete(engine, call, CCMCP_JSON, S("{\r\n  \"pretty\": true\n}")));
  ccmcp_str line = next(CCMCP_EVENT_WRITE).data;
  CHECK(contains(line, "pretty") && memchr(line.data, '\n', line.len) == line.data + line.len - 1);
  FAILS(ccmcp_engine_complete(engine, call, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "answered");

  call = start_call(io);
  FAILS(ccmcp_engine_complete(engine, call, CCMCP_TEXT, S("\xff")), CCMCP_INVALID_UTF8, "value");
  next(CCMCP_EVENT_DIAGNOSTIC);
  writes("invalid utf-8");

  call = start_call(io);
  CHECK(next(CCMCP_EVENT_NONE).deadline == 1050);
  OK(ccmcp_engine_tick(engine, 1050));
  CHECK(next(CCMCP_EVENT_CANCEL).call == call);
  writes("Timed out");
  FAILS(ccmcp_engine_progress(engine, call, 2, -1, S(NULL)), CCMCP_STALE_CALL, "cancelled");
  ccmcp_engine_free(engine);
}

static ccmcp_call intercept(ccmcp_io io) {
  send_line(io, CALL_TOOL);
  ccmcp_event event = next(CCMCP_EVENT_INTERCEPT);
  CHECK(contains(event.data, "\"name\":\"t\""));
  return event.call;
}

static void middleware_stands_around_a_call(void) {
  begin(S("{}"));
  ccmcp_io io = open_session();
  OK(ccmcp_engine_set_middleware(engine, true));

  ccmcp_call call = intercept(io);
  FAILS(ccmcp_engine_complete(engine, call, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "call");
  OK(ccmcp_engine_proceed(engine, call));
  CHECK(next(CCMCP_EVENT_CALL).call == call);
  OK(ccmcp_engine_complete(engine, call, CCMCP_TEXT, S("inner")));
  ccmcp_event result = next(CCMCP_EVENT_PROCEEDED);
  CHECK(result.call == call && !result.is_error && contains(result.data, "inner"));
  OK(ccmcp_engine_close_stream(engine, call));
  OK(ccmcp_engine_conclude(engine, call, CCMCP_EMPTY, S(NULL)));
  writes("inner");
  FAILS(ccmcp_engine_proceed(engine, call), CCMCP_STALE_CALL, "answered");

  OK(ccmcp_engine_conclude(engine, intercept(io), CCMCP_RPC_ERROR, JSON({"code": 4003})));
  writes("4003");

  call = intercept(io);
  OK(ccmcp_engine_closed(engine, io));
  CHECK(next(CCMCP_EVENT_CANCEL).call == call);
  FAILS(ccmcp_engine_conclude(engine, call, CCMCP_EMPTY, S(NULL)), CCMCP_STALE_CALL, "cancelled");
  ccmcp_engine_free(engine);
}

static void an_event_reaches_an_old_stream(void) {
  ccmcp_header host = {S("Host"), S("localhost")};
  ccmcp_event event;
  ccmcp_io io;
  size_t reached;
  begin(S("{}"));
  OK(ccmcp_engine_open_http(engine, S("GET"), S("/mcp/v1/sse"), &host, 1, S(NULL), &io));
  OK(ccmcp_engine_receive_end(engine, io));
  do OK(ccmcp_engine_poll(engine, &event));
  while (event.type != CCMCP_EVENT_NONE);

  OK(ccmcp_engine_send_sse_event(engine, S("another"), S("news"), S("Hi"), &reached));
  CHECK(reached == 0);
  OK(ccmcp_engine_send_sse_event(engine, S(NULL), S("news"), S("Hi"), &reached));
  CHECK(reached == 1);
  writes("event: news");
  ccmcp_engine_free(engine);
}

static void a_stream_follows_changes_and_back_pressure(void) {
  bool wants_input;
  begin(S("{}"));
  ccmcp_io io = open_session();
  OK(ccmcp_engine_remove(engine, CCMCP_TOOL, S("t")));
  writes("tools/list_changed");
  OK(ccmcp_engine_send_notification(engine, S("custom/news"), S("{}")));
  writes("custom/news");

  OK(ccmcp_engine_set_writable(engine, io, false));
  send_line(io,
            JSON({"jsonrpc":"2.0","id":2,"method":"resources/subscribe","params":{"uri":"a://b"}}));
  next(CCMCP_EVENT_NONE);
  OK(ccmcp_engine_wants_input(engine, io, &wants_input));
  CHECK(!wants_input);
  OK(ccmcp_engine_set_writable(engine, io, true));
  writes("\"id\":2");
  OK(ccmcp_engine_notify_resource_updated(engine, S("a://b")));
  writes("resources/updated");

  OK(ccmcp_engine_closed(engine, io));
  next(CCMCP_EVENT_DISCONNECTED);
  OK(ccmcp_engine_shutdown(engine));
  next(CCMCP_EVENT_DRAINED);
  ccmcp_engine_free(engine);
}

static ccmcp_io post(void) {
  ccmcp_header headers[] = {{S("Host"), S("localhost")},
                            {S("Content-Type"), S("application/json")},
                            {S("Accept"), S("application/json")}};
  ccmcp_io io;
  OK(ccmcp_engine_open_http(engine, S("POST"), S("/mcp/v1/message"), headers, 3, S("::1"), &io));
  ccmcp_event event = next(CCMCP_EVENT_AUTHENTICATE);
  CHECK(event.io == io && contains(event.data, "\"host\":\"localhost\""));
  return io;
}

static void http_is_served_from_a_parsed_head(void) {
  ccmcp_header split = {S("X"), S("a\r\nb")};
  ccmcp_io io;
  begin(S("{}"));
  OK(ccmcp_engine_set_auth(engine, JSON({"type": "custom"})));
  FAILS(ccmcp_engine_open_http(engine, S("GET"), S("/"), &split, 1, S(NULL), &io),
        CCMCP_INVALID_ARGUMENT, "header");
  FAILS(ccmcp_engine_open_http(engine, S("GET"), S("/"), NULL, 1, S(NULL), &io),
        CCMCP_NULL_ARGUMENT, "headers");

  io = post();
  OK(ccmcp_engine_authenticated(engine, io, JSON("ada")));
  OK(ccmcp_engine_receive(engine, io, CALL_TOOL));
  OK(ccmcp_engine_receive_end(engine, io));
  OK(ccmcp_engine_complete(engine, next(CCMCP_EVENT_CALL).call, CCMCP_TEXT, S("Hello")));
  ccmcp_event head = next(CCMCP_EVENT_HEAD);
  size_t at = 0;
  while (at < head.header_count && !equals(head.headers[at].name, "content-type")) at++;
  CHECK(head.status == 200 && at < head.header_count &&
        equals(head.headers[at].value, "application/json"));
  writes("Hello");
  CHECK(next(CCMCP_EVENT_END).io == io);

  FAILS(ccmcp_engine_authenticated(engine, post(), S("yes")), CCMCP_INVALID_JSON, "verdict");
  CHECK(contains(next(CCMCP_EVENT_LOG).data, "refused"));
  CHECK(next(CCMCP_EVENT_HEAD).status == 401);
  ccmcp_engine_free(engine);
}

void test_engine(void) {
  mistakes_are_named();
  a_call_ends_once();
  middleware_stands_around_a_call();
  an_event_reaches_an_old_stream();
  a_stream_follows_changes_and_back_pressure();
  http_is_served_from_a_parsed_head();
}
