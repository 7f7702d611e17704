/* The fixture server on the C header, with Jansson. ../../README.md states what it must serve. */
#ifndef FIXTURE_H
#define FIXTURE_H

#define _POSIX_C_SOURCE 200809L
#include <chainlesschain_mcp.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON(...) #__VA_ARGS__

extern ccmcp_server *server;
extern struct stats { int effects, cancelled, connects, disconnects; } stats;

void add_contents(void);
void add_notifications(void);
void add_questions(void);
void add_tasks(void);
void add_task_questions(void);
void add_transcript_questions(void);

void check(ccmcp_result result);

/* Functions that take a json_t * take the reference too, unless it is const. */
void add(ccmcp_kind kind, json_t *definition, ccmcp_handler handler, const void *data);
/* `rest` has the other members of the definition, or is NULL. */
void add_tool(const char *name, json_t *rest, ccmcp_handler handler, const void *data);
void add_prompt(const char *name, json_t *rest, ccmcp_handler handler, const void *data);
void add_resource(const char *name, const char *mime_type, ccmcp_handler handler, const void *data);

/* A JSON string is sent as text. */
void reply(ccmcp_call call, ccmcp_outcome outcome, json_t *value);
/* A handler whose `data` is its text. */
void give_text(void *text, const ccmcp_request *request);

typedef struct {
  void (*work)(ccmcp_call call);
  ccmcp_call call;
} job;
/* A handler whose `data` is a job. It does the work on a thread, and then gives "done". */
void on_thread(void *model, const ccmcp_request *request);
/* For 50 ms. */
void pause_briefly(void);

json_t *parse(ccmcp_str json);
json_t *load(const char *file);
json_t *context_of(ccmcp_call call);
/* The member at a dotted path, or NULL. */
json_t *at(const json_t *root, const char *path);
const char *text_at(const json_t *root, const char *path, const char *otherwise);

json_t *field(const char *name, const char *type);
/* `{ inputSchema }` for one required string. */
json_t *taking(const char *name);
json_t *text_block(const char *text);
/* `second` may be NULL. */
json_t *messages(json_t *first, json_t *second);

#endif
