//! The benchmark server on rmcp: `mcp-bench-rmcp stdio | http PORT`.

mod tools;

use std::env;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::sync::Arc;

use anyhow::{Result, bail};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::net::unix::pipe;

use tools::Tools;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let fillers = env::var("BENCH_FILLERS").map_or(Ok(0), |count| count.parse())?;
    let tools = Tools::new(fillers, env::var_os("BENCH_EXTRAS").is_some());
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [transport] if transport == "stdio" => serve_stdio(tools).await,
        [transport, port] if transport == "http" => serve_http(tools, port.parse()?).await,
        _ => bail!("usage: mcp-bench-rmcp stdio | http PORT"),
    }
}

/// rmcp's own stdio transport hands each read and write to a thread pool; pipes are far faster.
async fn serve_stdio(tools: Tools) -> Result<()> {
    let input = pipe::Receiver::from_owned_fd(std::io::stdin().as_fd().try_clone_to_owned()?)?;
    let output = pipe::Sender::from_owned_fd(std::io::stdout().as_fd().try_clone_to_owned()?)?;
    tools.serve((input, output)).await?.waiting().await?;
    Ok(())
}

async fn serve_http(tools: Tools, port: u16) -> Result<()> {
    let service = TowerToHyperService::new(StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_json_response(true),
    ));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
    }
}
