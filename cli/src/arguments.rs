//! The command line's grammar. The comments here are its `--help`.

use std::path::PathBuf;

use chainlesschain_mcp_catalog::Client;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  mcp-sdk search database
  mcp-sdk install filesystem --set folders=~/notes --client claude-desktop
  mcp-sdk call filesystem list_allowed_directories
  mcp-sdk doctor -- node server.js

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 not approved";

/// Find, install, confine and test MCP servers
#[derive(Parser)]
#[command(name = "mcp-sdk", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common options")]
    pub json: bool,
    /// Approve without asking
    #[arg(long, short, global = true, help_heading = "Common options")]
    pub yes: bool,
    /// Where servers are installed [default: MCP_SDK_HOME, else your data folder]
    #[arg(long, global = true, value_name = "FOLDER", help_heading = "Common options")]
    pub home: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find servers, in English or Chinese. With no words, list them all
    Search { words: Vec<String> },
    /// Show a server's settings and what it may touch
    Info { id: String },
    /// Install a server, or change the settings of one that is installed
    Install(Install),
    /// Remove a server, its settings and its entries in clients
    Uninstall {
        id: String,
        /// Delete its data too
        #[arg(long)]
        purge: bool,
    },
    /// List the installed servers
    List,
    /// Ask npm and pip for newer versions
    Outdated,
    /// Move servers to the catalog's version
    Update {
        /// [default: every installed server]
        ids: Vec<String>,
        /// Take the newest published version, which nobody here has reviewed
        #[arg(long)]
        latest: bool,
    },
    /// Copy the entries of an MCP registry, which are unreviewed
    Refresh {
        /// [default: MCP_SDK_REGISTRY_URL, else the official registry]
        #[arg(long)]
        url: Option<String>,
    },
    /// Show how a server's tools have changed, and unblock them
    Approve { id: String },
    /// Show the audit log
    Audit { id: Option<String> },
    /// Serve an installed server on stdio, in its sandbox. Clients launch this
    Run { id: String },
    /// List a server's tools, resources and prompts
    Inspect {
        /// An installed id or a URL
        server: Option<String>,
        #[command(flatten)]
        via: Via,
    },
    /// Call a tool
    #[command(override_usage = "mcp-sdk call [OPTIONS] <ID|URL> <TOOL> [NAME=VALUE]...\n       \
                                mcp-sdk call [OPTIONS] <TOOL> [NAME=VALUE]... -- <COMMAND>...")]
    Call {
        /// The server, the tool and its arguments. A value is JSON unless the tool wants text
        #[arg(required = true)]
        words: Vec<String>,
        /// The arguments as one JSON object
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
        #[command(flatten)]
        via: Via,
    },
    /// Try a server with every revision, and report what clients would trip on
    Doctor {
        /// An installed id or a URL
        server: Option<String>,
        #[command(flatten)]
        via: Via,
    },
    /// Run the server that a config file describes (npm package only)
    Serve { file: String },
    /// Open the marketplace, the server manager and the builder (npm package only)
    Studio {
        /// [default: a free one]
        #[arg(long, default_value = "0", hide_default_value = true)]
        port: u16,
        /// Only print the address
        #[arg(long)]
        no_open: bool,
    },
}

#[derive(Args)]
pub struct Install {
    pub id: String,
    /// A setting from `mcp-sdk info`. Repeat it for several values; leave the value empty to unset
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Add the server to this client's config file
    #[arg(long, value_parser = PossibleValuesParser::new(Client::NAMES).try_map(|name| name.parse::<Client>()))]
    pub client: Vec<Client>,
    /// An exact version, or `latest` [default: the catalog's]
    #[arg(long)]
    pub version: Option<String>,
    /// Also let it read this path
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<PathBuf>,
    /// Also let it read and write this path
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
    /// Also let it use the network
    #[arg(long)]
    pub allow_network: bool,
    /// Take back what those three flags granted before
    #[arg(long)]
    pub revoke: bool,
    /// Let it run unconfined where there is no sandbox
    #[arg(long)]
    pub allow_unsandboxed: bool,
}

/// How to reach a server.
#[derive(Args)]
pub struct Via {
    /// An HTTP header for a URL
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    pub header: Vec<String>,
    /// Speak only this revision, such as 2025-06-18
    #[arg(long, value_name = "DATE")]
    pub protocol_version: Option<String>,
    /// How long the server may stay silent
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// A command that starts a stdio server. It runs with no sandbox
    #[arg(last = true)]
    pub command: Vec<String>,
}
