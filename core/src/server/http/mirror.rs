//! Checks that a modern request's headers say what its body says, so that a proxy which routes on
//! the headers and the handler which reads the body cannot be told different things.

use std::borrow::Cow;

use http::{HeaderMap, HeaderName, StatusCode};

use crate::server::request::Method;
use crate::server::{Engine, Kind, Request};
use crate::{RpcError, headers, json};

impl Engine {
    pub(in crate::server) fn check_mirrored_headers(
        &self,
        given: &HeaderMap,
        method: &str,
        request: &Request,
    ) -> Result<(), RpcError> {
        if super::guard::only(given, &headers::METHOD).map(str::trim_ascii) != Some(method) {
            return Err(header_mismatch(&headers::METHOD));
        }
        if !request.method.has_target() && !request.method.names_task() {
            return Ok(());
        }
        let target =
            request.target().map_err(|error| error.with_status(StatusCode::BAD_REQUEST))?;
        if decoded(given, &headers::NAME)?.as_ref() != Some(&target) {
            return Err(header_mismatch(&headers::NAME));
        }
        let tool =
            self.catalog.get(Kind::Tool, &target).filter(|_| request.method == Method::CallTool);
        for argument in tool.iter().flat_map(|tool| &tool.input).flat_map(|input| &input.mirrored) {
            let agrees =
                match (decoded(given, &argument.header)?, argument.value(request.arguments())) {
                    (Some(header), Some(value)) => {
                        match (json::as_str(value), value.parse::<f64>()) {
                            (Some(text), _) => header == text,
                            // Larger integers share a double, so they are compared as text.
                            (_, Ok(number)) if number.abs() < 2f64.powi(53) => {
                                header.parse() == Ok(number)
                            }
                            _ => header == value,
                        }
                    }
                    (header, value) => header.is_none() && value.is_none(),
                };
            if !agrees {
                return Err(header_mismatch(&argument.header));
            }
        }
        Ok(())
    }
}

fn decoded<'a>(given: &'a HeaderMap, name: &HeaderName) -> Result<Option<Cow<'a, str>>, RpcError> {
    let mut values = given.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    headers::decode(value)
        .filter(|_| values.next().is_none())
        .map(Some)
        .ok_or_else(|| header_mismatch(name))
}

pub(in crate::server) fn header_mismatch(name: &HeaderName) -> RpcError {
    RpcError::new(
        RpcError::HEADER_MISMATCH,
        format!("The {name} header is missing, malformed or not what the body says"),
    )
    .with_status(StatusCode::BAD_REQUEST)
}
