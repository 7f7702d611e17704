//! The benchmark's tools.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    ProgressNotificationParam, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    ResourceContents,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct EchoInput {
    message: String,
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    #[schemars(length(min = 1))]
    query: String,
    #[schemars(range(min = 1, max = 100))]
    limit: u32,
    tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct CountInput {
    message: String,
    steps: u32,
}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    rows: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
struct Row {
    id: u32,
    title: String,
    score: f64,
    tags: Vec<String>,
}

/// rmcp wants a new handler for each stateless request, so they all share one router.
#[derive(Clone)]
pub struct Tools {
    router: Arc<ToolRouter<Self>>,
}

#[tool_router]
impl Tools {
    pub fn new(fillers: usize, has_extras: bool) -> Self {
        let mut router = Self::tool_router();
        for index in 0..fillers {
            let mut filler = Self::search_tool_attr();
            filler.name = format!("filler_{index}").into();
            router = router.with_route((filler, Self::search));
        }
        if has_extras {
            router += Self::extras();
        }
        Self { router: Arc::new(router) }
    }

    #[tool(description = "Return the message")]
    async fn echo(&self, Parameters(input): Parameters<EchoInput>) -> String {
        input.message
    }

    #[tool(description = "Find rows that match a query")]
    async fn search(
        &self,
        Parameters(SearchInput { query, limit, tags }): Parameters<SearchInput>,
    ) -> Result<Json<SearchOutput>, String> {
        // rmcp checks the types of arguments and leaves their bounds to the handler.
        if query.is_empty() || !(1..=100).contains(&limit) {
            return Err("query must not be empty, and limit must be from 1 to 100".into());
        }
        let row = |id| Row {
            id,
            title: format!("{query} {id}"),
            score: 1.0 / f64::from(id + 2),
            tags: tags.clone(),
        };
        Ok(Json(SearchOutput { rows: (0..limit).map(row).collect() }))
    }
}

#[tool_router(router = extras)]
impl Tools {
    #[tool(description = "Report progress")]
    async fn count(
        &self,
        Parameters(CountInput { message, steps }): Parameters<CountInput>,
        context: RequestContext<RoleServer>,
    ) -> Result<String, String> {
        let token = context.meta.get_progress_token().ok_or("no progress token")?;
        for step in 1..=steps {
            let report = ProgressNotificationParam::new(token.clone(), step.into());
            let sent = context.peer.notify_progress(report.with_total(steps.into())).await;
            sent.map_err(|cause| cause.to_string())?;
        }
        Ok(message)
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Tools {
    /// rmcp matches no templates, so the blob is its only resource.
    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let size = request.uri.strip_prefix("bench://blob/").and_then(|size| size.parse().ok());
        let size: usize = size.ok_or_else(|| ErrorData::resource_not_found("not a blob", None))?;
        let blob = BASE64_STANDARD.encode(b"abc".repeat(size / 3));
        Ok(ReadResourceResult::new(vec![ResourceContents::blob(blob, request.uri)]).into())
    }
}
