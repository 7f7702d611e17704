/* Tools, resources and prompts that give content. */
#include "fixture.h"

static json_t *image(void) {
  const char *png =
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
  return json_pack("{ss ss ss}", "type", "image", "data", png, "mimeType", "image/png");
}

static void give_png(void *data, const ccmcp_request *request) {
  static const char png[] =
      "\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x01\x00\x00\x00"
      "\x01\x08\x02\x00\x00\x00\x90\x77\x53\xde\x00\x00\x00\x0c\x49\x44\x41\x54\x78\x9c\x63\xf8\xcf"
      "\xc0\x00\x00\x03\x01\x01\x00\xc9\xfe\x92\xef\x00\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\x82";
  (void)data;
  ccmcp_reply(request->call, CCMCP_BYTES, (ccmcp_str){png, sizeof png - 1});
}

static json_t *audio(void) {
  const char *wav = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";
  return json_pack("{ss ss ss}", "type", "audio", "data", wav, "mimeType", "audio/wav");
}

static json_t *embedded(const char *uri, const char *mime_type, const char *text) {
  return json_pack("{ss s{ss ss ss}}", "type", "resource", "resource", "uri", uri, "mimeType",
                   mime_type, "text", text);
}

static void give_json(void *value, const ccmcp_request *request) {
  reply(request->call, CCMCP_JSON, json_incref(value));
}

/* Holds a value for as long as the process runs. */
static json_t *kept(json_t *value) {
  static json_t *all;
  if (!all) all = json_array();
  json_array_append_new(all, value);
  return value;
}

static void add_content(const char *name, json_t *blocks) {
  add_tool(name, NULL, give_json, kept(json_pack("{so}", "content", blocks)));
}

static void give_tool_error(void *message, const ccmcp_request *request) {
  ccmcp_reply(request->call, CCMCP_TOOL_ERROR, ccmcp_cstr(message));
}

static void give_region(void *data, const ccmcp_request *request) {
  ccmcp_str region;
  (void)data;
  check(ccmcp_json_get(request->arguments, ccmcp_cstr("region"), &region));
  ccmcp_reply(request->call, CCMCP_JSON, region);
}

static json_t *starting_with(const char *prefix, const char *const *values) {
  json_t *found = json_array();
  for (; *values; values++) {
    if (strncmp(*values, prefix, strlen(prefix)) == 0)
      json_array_append_new(found, json_string(*values));
  }
  return found;
}

static void read_template(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments), *result;
  const char *id = text_at(arguments, "id", "");
  (void)data;
  if (request->is_completion) {
    result =
        starting_with(text_at(arguments, "value", ""), (const char *[]){"123", "124", "200", NULL});
  } else if (strcmp(id, "missing") == 0) {
    result = json_null();
  } else {
    result = json_pack("{ss sb ss+}", "id", id, "templateTest", 1, "data", "Data for ID: ", id);
  }
  reply(request->call, CCMCP_JSON, result);
  json_decref(arguments);
}

static void prompt_with_arguments(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments), *result;
  (void)data;
  if (!request->is_completion) {
    result = json_sprintf("Prompt with arguments: arg1='%s', arg2='%s'",
                          text_at(arguments, "arg1", ""), text_at(arguments, "arg2", ""));
  } else if (strcmp(text_at(arguments, "name", ""), "arg1") == 0) {
    result = starting_with(text_at(arguments, "value", ""),
                           (const char *[]){"paris", "park", "party", "rome", NULL});
  } else {
    result = json_pack("[O*]", at(arguments, "arguments.arg1"));
  }
  reply(request->call, CCMCP_JSON, result);
  json_decref(arguments);
}

static void prompt_with_resource(void *data, const ccmcp_request *request) {
  json_t *arguments = parse(request->arguments);
  const char *uri = text_at(arguments, "resourceUri", "");
  (void)data;
  reply(request->call, CCMCP_JSON,
        messages(embedded(uri, "text/plain", "Embedded resource content for testing."),
                 text_block("Please process the embedded resource above.")));
  json_decref(arguments);
}

static json_t *members(const char *json) { return parse(ccmcp_cstr(json)); }

void add_contents(void) {
  json_t *region = taking("region");
  json_object_set_new(at(region, "inputSchema.properties.region"), "x-mcp-header",
                      json_string("Region"));

  add_tool("test_simple_text", NULL, give_text, "This is a simple text response for testing.");
  add_content("test_image_content", json_pack("[o]", image()));
  add_content("test_audio_content", json_pack("[o]", audio()));
  add_content("test_embedded_resource",
              json_pack("[o]", embedded("test://embedded-resource", "text/plain",
                                        "This is an embedded resource content.")));
  add_content("test_multiple_content_types",
              json_pack("[ooo]", text_block("Multiple content types test:"), image(),
                        embedded("test://mixed-content-resource", "application/json",
                                 "{\"test\":\"data\",\"value\":123}")));
  add_tool("test_error_handling", NULL, give_tool_error,
           "This tool intentionally returns an error for testing");
  add_tool("json_schema_2020_12_tool",
           json_pack("{so}", "inputSchema", load("contact.schema.json")), give_text, "done");
  add_tool("test_custom_header", region, give_region, NULL);

  add_resource("static-text", "text/plain", give_text,
               "This is the content of the static text resource.");
  add_resource("static-binary", "image/png", give_png, NULL);
  add_resource("watched-resource", "text/plain", give_text, "watched");
  add(CCMCP_TEMPLATE,
      members(JSON({"uriTemplate": "test://template/{id}/data", "name": "template",
                    "description": "template", "mimeType": "application/json",
                    "complete": ["id"]})),
      read_template, NULL);

  add_prompt("test_simple_prompt", NULL, give_text, "This is a simple prompt for testing.");
  add_prompt("test_prompt_with_arguments",
             members(JSON({"arguments": [{"name": "arg1", "required": true},
                                         {"name": "arg2", "required": true}],
                           "complete": ["arg1", "arg2"]})),
             prompt_with_arguments, NULL);
  add_prompt("test_prompt_with_embedded_resource",
             members(JSON({"arguments": [{"name": "resourceUri", "required": true}]})),
             prompt_with_resource, NULL);
  add_prompt("test_prompt_with_image", NULL, give_json,
             kept(messages(image(), text_block("Please analyze the image above."))));
}
