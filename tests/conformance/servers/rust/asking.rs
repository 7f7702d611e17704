//! The fixture's handlers that ask the client.

use chainlesschain_mcp::{
    Context, Definition, Elicited, Failure, Handler, Pending, Question, Response,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fixture::{
    EFFECTS, count, field, messages, parse, prompt, resource, string, text, tool,
};

#[derive(Deserialize, JsonSchema)]
struct Named {
    name: String,
}

fn name_from(answer: Pending<Elicited<Named>>) -> Result<Option<String>, Failure> {
    Ok(if let Elicited::Accept(Named { name }) = answer.wait()? { Some(name) } else { None })
}

fn ask_name((): (), context: &Context) -> Result<Option<String>, Failure> {
    name_from(context.elicit("Name?"))
}

fn sampling(prompt: &str, max_tokens: u32) -> Question {
    let mut params = messages(&[text(prompt)]);
    params["maxTokens"] = max_tokens.into();
    Question::sample(params)
}

fn sample(arguments: Value, context: &Context) -> Result<String, Failure> {
    let prompt = arguments["prompt"].as_str().unwrap_or("Hello");
    let answer: Value = context.ask(sampling(prompt, 100)).wait()?;
    Ok(format!("LLM response: {}", string(&answer["content"]["text"])))
}

fn report(context: &Context, lead: &str, message: &str, form: Value) -> Result<String, Failure> {
    let answer: Value = context.ask(Question::form(message, form)).wait()?;
    let content = answer.get("content").cloned().unwrap_or(json!({}));
    Ok(format!("{lead}: action={}, content={content}", string(&answer["action"])))
}

pub fn awaited() -> Vec<Handler> {
    let fixed_form = |name, message: &'static str, form: &'static str| {
        tool(name).blocking(move |(), context| {
            report(context, "Elicitation completed", message, parse(form))
        })
    };
    vec![
        tool("test_sampling").set("inputSchema", field("prompt", "string")).blocking(sample),
        tool("test_missing_capability").blocking(sample),
        tool("test_streaming_elicitation").blocking(ask_name),
        tool("test_elicitation").set("inputSchema", field("message", "string")).blocking(
            |arguments: Value, context| {
                let form = json!({
                    "type": "object",
                    "properties": { "username": { "type": "string" }, "email": { "type": "string" } },
                    "required": ["username", "email"],
                });
                report(context, "User response", string(&arguments["message"]), form)
            },
        ),
        fixed_form(
            "test_elicitation_sep1034_defaults",
            "Defaults",
            include_str!("../defaults.schema.json"),
        ),
        fixed_form("test_elicitation_sep1330_enums", "Enums", include_str!("../enums.schema.json")),
    ]
}

type Keyed = (&'static str, Question);

fn form(key: &'static str, message: &str, name: &str, kind: &str) -> Keyed {
    (key, Question::form(message, field(name, kind)))
}

fn user_name() -> Keyed {
    form("user_name", "What is your name?", "name", "string")
}

fn capital() -> Keyed {
    ("capital_question", sampling("What is the capital of France?", 100))
}

/// `finish` gets the answers and the state.
fn one_round(
    definition: Definition,
    questions: Vec<Keyed>,
    state: Option<&'static str>,
    finish: fn(&Value, &Value) -> Value,
) -> Handler {
    definition.inline(move |(), context| {
        Ok(match context.inputs().map(parse) {
            Some(inputs) => Response::json(finish(&inputs["inputResponses"], &inputs["state"])),
            None => Response::input_required(questions.clone(), state),
        })
    })
}

pub fn greet_by_name(definition: Definition) -> Handler {
    one_round(definition, vec![user_name()], None, |answers, _| {
        let name = answers["user_name"]["content"]["name"].as_str();
        format!("Hello, {}!", name.unwrap_or("nobody")).into()
    })
}

pub fn returned() -> Vec<Handler> {
    let asking = |suffix| tool(&format!("test_input_required_result_{suffix}"));
    let roots = || ("client_roots", Question::roots());
    let confirm = |suffix| {
        let question = form("confirm", "Please confirm", "ok", "boolean");
        one_round(asking(suffix), vec![question], Some("state-ok"), |_, state| state.clone())
    };
    vec![
        greet_by_name(asking("elicitation")),
        one_round(asking("sampling"), vec![capital()], None, |answers, _| {
            answers["capital_question"]["content"]["text"].clone()
        }),
        one_round(asking("list_roots"), vec![roots()], None, |answers, _| {
            answers["client_roots"].clone()
        }),
        confirm("request_state"),
        confirm("tampered_state"),
        one_round(
            asking("multiple_inputs"),
            vec![user_name(), ("greeting", sampling("Generate a greeting", 50)), roots()],
            Some("state-ok"),
            |answers, _| answers.clone(),
        ),
        asking("multi_round").inline(two_rounds),
        asking("capabilities").inline(|(), context| {
            if context.inputs().is_some() {
                return Ok(Response::Text("done".into()));
            }
            let can_elicit =
                parse(context.request().client_capabilities())["elicitation"].is_object();
            Ok(Response::input_required([if can_elicit { user_name() } else { capital() }], ()))
        }),
        one_round(
            prompt("test_input_required_result_prompt"),
            vec![form("user_context", "What context should the prompt use?", "context", "string")],
            None,
            |answers, _| {
                format!("Context: {}", string(&answers["user_context"]["content"]["context"]))
                    .into()
            },
        ),
    ]
}

fn two_rounds((): (), context: &Context) -> Result<Response, Failure> {
    if let Some(second) = context.input_response::<Value>("step2") {
        let name: String = context.state().unwrap_or_default();
        return Ok(Response::Text(format!("{name} likes {}", string(&second["content"]["color"]))));
    }
    let color = || form("step2", "Step 2: What is your favorite color?", "color", "string");
    let (question, name) = match context.input_response("step1") {
        Some(Elicited::Accept(Named { name })) => (color(), name),
        Some(_) => (color(), "nobody".into()),
        None => (form("step1", "Step 1: What is your name?", "name", "string"), "nobody".into()),
    };
    Ok(Response::input_required([question], name))
}

pub fn ask_twice(together: bool, context: &Context) -> Result<String, Failure> {
    count(&EFFECTS);
    let first = context.elicit("First?");
    let early = together.then(|| context.elicit("Second?"));
    let first = name_from(first)?;
    let second = name_from(early.unwrap_or_else(|| context.elicit("Second?")))?;
    Ok([first, second].map(|name| name.unwrap_or("nobody".into())).join(" and "))
}

pub fn transcripts() -> Vec<Handler> {
    vec![
        tool("ask_twice").blocking(|arguments: Value, context| {
            ask_twice(arguments["together"] == true, context)
        }),
        tool("ask_or_catch").blocking(|arguments: Value, context| {
            let result = match arguments["url"].as_str() {
                Some(url) => (context.ask(Question::url("Sign in", url)).wait())
                    .map(|answer: Value| answer["action"].clone()),
                None => context.roots().wait().map(|roots| json!({ "roots": roots })),
            };
            Ok(result.unwrap_or_else(|error| format!("caught {}", error.code()).into()))
        }),
        resource("asking", "text/plain").blocking(ask_name),
    ]
}
