#include "fixture.h"

void check(ccmcp_result result) {
  if (result == CCMCP_OK) return;
  fprintf(stderr, "%s\n", ccmcp_last_error());
  exit(1);
}

void add(ccmcp_kind kind, json_t *definition, ccmcp_handler handler, const void *data) {
  char *json = json_dumps(definition, JSON_COMPACT);
  check(ccmcp_server_add(server, kind, ccmcp_cstr(json), handler, (void *)data));
  free(json);
  json_decref(definition);
}

static json_t *named(const char *name, json_t *rest) {
  json_t *definition = json_pack("{ss ss}", "name", name, "description", name);
  if (rest) json_object_update_new(definition, rest);
  return definition;
}

void add_tool(const char *name, json_t *rest, ccmcp_handler handler, const void *data) {
  add(CCMCP_TOOL, named(name, rest), handler, data);
}

void add_prompt(const char *name, json_t *rest, ccmcp_handler handler, const void *data) {
  add(CCMCP_PROMPT, named(name, rest), handler, data);
}

void add_resource(const char *name, const char *mime_type, ccmcp_handler handler,
                  const void *data) {
  json_t *rest = json_pack("{ss+ ss}", "uri", "test://", name, "mimeType", mime_type);
  add(CCMCP_RESOURCE, named(name, rest), handler, data);
}

void reply(ccmcp_call call, ccmcp_outcome outcome, json_t *value) {
  char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
  ccmcp_reply(call, outcome, ccmcp_cstr(json));
  free(json);
  json_decref(value);
}

void give_text(void *text, const ccmcp_request *request) {
  ccmcp_reply(request->call, CCMCP_TEXT, ccmcp_cstr(text));
}

json_t *parse(ccmcp_str json) { return json_loadb(json.data, json.len, JSON_ALLOW_NUL, NULL); }

json_t *load(const char *file) {
  json_error_t error;
  json_t *path = json_sprintf("%s%s", SCHEMAS, file);
  json_t *loaded = json_load_file(json_string_value(path), 0, &error);
  json_decref(path);
  if (loaded) return loaded;
  fprintf(stderr, "%s\n", error.text);
  exit(1);
}

json_t *context_of(ccmcp_call call) {
  ccmcp_string json;
  check(ccmcp_context(call, &json));
  json_t *context = parse(json.text);
  ccmcp_string_free(&json);
  return context;
}

json_t *at(const json_t *root, const char *path) {
  size_t length = strcspn(path, ".");
  json_t *member = json_object_getn(root, path, length);
  return path[length] ? at(member, path + length + 1) : member;
}

const char *text_at(const json_t *root, const char *path, const char *otherwise) {
  const char *text = json_string_value(at(root, path));
  return text ? text : otherwise;
}

json_t *field(const char *name, const char *type) {
  return json_pack("{ss s{s{ss}} s[s]}", "type", "object", "properties", name, "type", type,
                   "required", name);
}

json_t *taking(const char *name) { return json_pack("{so}", "inputSchema", field(name, "string")); }

json_t *text_block(const char *text) { return json_pack("{ss ss}", "type", "text", "text", text); }

static json_t *message(json_t *block) {
  return block ? json_pack("{ss so}", "role", "user", "content", block) : NULL;
}

json_t *messages(json_t *first, json_t *second) {
  return json_pack("{s[o o*]}", "messages", message(first), message(second));
}
