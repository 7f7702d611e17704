//! The headers that repeat parts of a modern request: `Mcp-Method`, `Mcp-Name` and, for arguments
//! that a tool marks with `x-mcp-header`, `Mcp-Param-…`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::{HeaderMap, HeaderValue, Request};
use serde_json::Value;

use crate::RpcError;
use crate::client::calls::Purpose;
use crate::client::{Engine, Event, Failure, RequestId, RequestOptions};
use crate::error::excerpt;
use crate::headers::{self, MirroredArgument};
use crate::json::{self, Object};

impl Engine {
    pub(super) fn mirror(&self, method: &str, params: &str, to: &mut HeaderMap) {
        to.insert(&headers::METHOD, encode(method));
        let [name, uri, task, arguments] =
            json::pick(params, ["name", "uri", "taskId", "arguments"]);
        let target = match method {
            "tools/call" | "prompts/get" => name,
            "resources/read" => uri,
            "tasks/get" | "tasks/update" | "tasks/cancel" => task,
            _ => None,
        };
        let Some(target) = target.and_then(json::as_str) else { return };
        to.insert(&headers::NAME, encode(&target));
        let mirrored = self.http.mirrored.get(&*target).filter(|_| method == "tools/call");
        for argument in mirrored.into_iter().flatten() {
            if let Some(value) = arguments.and_then(|arguments| argument.value(arguments)) {
                let text = json::as_str(value).unwrap_or(value.into());
                to.insert(&argument.header, encode(&text));
            }
        }
    }

    pub(super) fn mirror_notification(request: &mut Request<Vec<u8>>) {
        let body = str::from_utf8(request.body()).unwrap_or_default();
        let method = json::pick(body, ["method"])[0].and_then(json::as_str);
        if let Some(method) = method.as_deref().map(encode) {
            request.headers_mut().insert(&headers::METHOD, method);
        }
    }

    /// Notes what the tools in a list want mirrored, and takes out any that break the rules.
    pub(in crate::client) fn learn_headers(&mut self, id: RequestId, result: &str) -> String {
        let is_list = self.calls.get(&id).is_some_and(|call| call.method == "tools/list");
        let page = (is_list && self.is_http() && self.revision.is_modern()).then(|| {
            Some((Object::parse(result)?, json::elements(json::pick(result, ["tools"])[0]?)?))
        });
        let Some((page, mut tools)) = page.flatten() else { return result.into() };
        tools.retain(|tool| {
            let [name, schema] = json::pick(tool, ["name", "inputSchema"]);
            let name = name.and_then(json::as_str).unwrap_or_default();
            let schema: Value = serde_json::from_str(schema.unwrap_or("{}")).unwrap_or_default();
            match MirroredArgument::declared_in(&schema) {
                Ok(mirrored) if mirrored.is_empty() => _ = self.http.mirrored.remove(&*name),
                Ok(mirrored) => _ = self.http.mirrored.insert(name.into(), mirrored),
                Err(problem) => {
                    let [name, problem] = [&*name, &problem].map(excerpt);
                    self.emit(Event::Diagnostic(format!("The tool {name} is left out: {problem}")));
                    return false;
                }
            }
            true
        });
        page.with("tools", json::array(tools)).to_json()
    }

    /// Lists the tools and tries once more, if that might mend a call; `false` if it cannot.
    pub(in crate::client) fn relearn_headers(&mut self, id: RequestId, failure: &Failure) -> bool {
        let is_mismatch = self.is_http() && failure.error.code() == RpcError::HEADER_MISMATCH;
        let Some(call) = self.calls.get_mut(&id) else { return false };
        if !is_mismatch || call.method != "tools/call" || call.relearned_headers {
            return false;
        }
        call.relearned_headers = true;
        let options = RequestOptions { all_pages: true, ..Default::default() };
        self.start(Purpose::LearnHeaders(id), "tools/list", "{}".into(), options);
        true
    }
}

/// The text as it stands where a header can carry it unchanged, else as `=?base64?…?=`.
fn encode(text: &str) -> HeaderValue {
    let plain = HeaderValue::from_str(text).ok();
    plain.filter(|plain| headers::decode(plain).as_deref() == Some(text)).unwrap_or_else(|| {
        let wrapped = format!("=?base64?{}?=", BASE64_STANDARD.encode(text));
        HeaderValue::try_from(wrapped).expect("Base64 is printable ASCII")
    })
}
