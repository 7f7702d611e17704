//! Measures one server in one case and prints a line of JSON for each repeat.

mod audience;
mod client;
mod measure;
mod process;
mod protocol;
mod template;
mod transport;
mod workload;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use serde_json::json;

use protocol::Era;
use transport::Endpoint;
use workload::Workload;

/// Spawn an MCP server, load it, check every reply and print the figures as JSON.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    workload: Workload,
    #[arg(long, value_enum, default_value = "modern")]
    era: Era,
    /// Use Streamable HTTP on loopback instead of stdio
    #[arg(long)]
    http: bool,
    #[command(flatten)]
    endpoint: Endpoint,
    /// Requests kept in flight; on HTTP each has its own connection
    #[arg(long, default_value = "1")]
    in_flight: NonZeroUsize,
    /// Spawn a new server for every request, and time that too
    #[arg(long, conflicts_with = "in_flight")]
    respawn: bool,
    /// Seconds of load before measuring
    #[arg(long, default_value = "1", value_parser = parse_seconds)]
    warmup: Duration,
    /// Seconds to measure
    #[arg(long, default_value = "1", value_parser = parse_seconds)]
    seconds: Duration,
    /// Measurements after the one warm-up; each prints a line
    #[arg(long, default_value = "1")]
    repeats: NonZeroUsize,
    /// The server; `stdio` or `http PORT` is appended
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn main() -> ExitCode {
    let options = Options::parse();
    let measure = if options.respawn { measure::cold_starts } else { measure::steady_load };
    match measure(&options) {
        Ok(repeats) => {
            repeats.iter().for_each(|figures| println!("{}", json!(figures)));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("mcp-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}
