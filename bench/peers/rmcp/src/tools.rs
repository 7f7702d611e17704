//! The benchmark's tools.

use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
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
    pub fn new(fillers: usize) -> Self {
        let mut router = Self::tool_router();
        for index in 0..fillers {
            let mut filler = Self::search_tool_attr();
            filler.name = format!("filler_{index}").into();
            router = router.with_route((filler, Self::search));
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

#[tool_handler(router = self.router)]
impl ServerHandler for Tools {}
