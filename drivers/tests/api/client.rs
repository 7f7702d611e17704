//! A server on a thread of its own, and just enough of a 2026-07-28 client.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use chainlesschain_mcp::{Server, ServerBuilder};
use serde_json::{Value, json};

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Running {
    pub server: Server,
    pub address: SocketAddr,
    thread: Option<JoinHandle<io::Result<()>>>,
}

pub fn builder() -> ServerBuilder {
    let options = json!({ "rateLimit": { "enabled": false }, "logToStderr": false });
    Server::builder("test", "1.0.0").http(0).options(options)
}

pub fn start(builder: ServerBuilder) -> Running {
    let server = builder.build().unwrap();
    let serving = server.start().unwrap();
    let address = serving.local_addr().unwrap();
    let thread = thread::Builder::new().name("loop".into()).spawn(|| serving.run()).unwrap();
    Running { server, address, thread: Some(thread) }
}

impl Running {
    pub fn request(&self, method: &str, params: Value) -> Value {
        answer(send(self.address, method, params, ""))
    }

    pub fn call(&self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }))["result"].take()
    }

    pub fn begin_call(&self, name: &str) -> TcpStream {
        send(self.address, "tools/call", json!({ "name": name }), "")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.server.stop();
        if !thread::panicking() {
            self.thread.take().unwrap().join().unwrap().unwrap();
        }
    }
}

pub fn send(address: SocketAddr, method: &str, mut params: Value, headers: &str) -> TcpStream {
    let meta = &mut params["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {}, "roots": {} });
    let name = params["name"].as_str().or(params["uri"].as_str());
    let name = name.map(|name| format!("Mcp-Name: {name}\r\n")).unwrap_or_default();
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
    let request = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAccept: application/json\r\n\
         Content-Type: application/json\r\nMCP-Protocol-Version: 2026-07-28\r\n\
         Mcp-Method: {method}\r\n{name}{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

pub fn answer(mut stream: TcpStream) -> Value {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

pub fn next<Item>(receiver: &Receiver<Item>) -> Item {
    receiver.recv_timeout(PATIENCE).unwrap()
}
