//! Counts and latencies of requests, by method and by tool.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use serde::Serialize;
use serde_json::json;

use super::Engine;
use crate::Millis;

/// The upper bounds of the latency histogram. The engine's clock counts whole milliseconds.
const BUCKETS: [Millis; 13] = [1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 60_000];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ending {
    Ok,
    /// A protocol error, or an `isError` result.
    Error,
    Cancelled,
}

/// Only names that the server registered become keys, so clients cannot make these grow.
#[derive(Default)]
pub(super) struct Metrics {
    pub methods: Family,
    pub tools: Family,
    /// HTTP requests turned away, by status.
    pub refusals: BTreeMap<u16, u64>,
}

#[derive(Default, Serialize)]
pub(super) struct Family(BTreeMap<String, Series>);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    ok: u64,
    error: u64,
    cancelled: u64,
    total_ms: Millis,
    max_ms: Millis,
    /// How many fell in each bucket, and last how many took longer.
    histogram: [u64; BUCKETS.len() + 1],
}

impl Family {
    pub fn record(&mut self, name: &str, ending: Ending, duration: Millis) {
        let series = match self.0.get_mut(name) {
            Some(series) => series,
            None => self.0.entry(name.to_owned()).or_default(),
        };
        *match ending {
            Ending::Ok => &mut series.ok,
            Ending::Error => &mut series.error,
            Ending::Cancelled => &mut series.cancelled,
        } += 1;
        series.total_ms += duration;
        series.max_ms = series.max_ms.max(duration);
        series.histogram[BUCKETS.partition_point(|bound| *bound < duration)] += 1;
    }

    pub fn forget(&mut self, name: &str) {
        self.0.remove(name);
    }

    fn write_prometheus(&self, out: &mut String, metric: &str, label: &str) -> std::fmt::Result {
        let labelled = || {
            self.0
                .iter()
                .map(|(name, series)| (format!(r#"{label}="{}""#, label_value(name)), series))
        };
        writeln!(out, "# TYPE {metric}s_total counter")?;
        for (label, series) in labelled() {
            for (ending, count) in
                [("ok", series.ok), ("error", series.error), ("cancelled", series.cancelled)]
            {
                writeln!(out, r#"{metric}s_total{{{label},outcome="{ending}"}} {count}"#)?;
            }
        }
        writeln!(out, "# TYPE {metric}_duration_seconds histogram")?;
        for (label, series) in labelled() {
            let bounds =
                BUCKETS.iter().map(|bound| seconds(*bound).to_string()).chain(["+Inf".into()]);
            let mut count = 0;
            for (bound, in_bucket) in bounds.zip(series.histogram) {
                count += in_bucket;
                writeln!(
                    out,
                    r#"{metric}_duration_seconds_bucket{{{label},le="{bound}"}} {count}"#
                )?;
            }
            writeln!(out, "{metric}_duration_seconds_sum{{{label}}} {}", seconds(series.total_ms))?;
            writeln!(out, "{metric}_duration_seconds_count{{{label}}} {count}")?;
        }
        Ok(())
    }
}

fn seconds(span: Millis) -> f64 {
    span as f64 / 1000.0
}

fn label_value(name: &str) -> String {
    name.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}

impl Engine {
    /// `{ calls, sessions, streams, bucketsMs, methods, tools, refusals }` as JSON text. Each method
    /// and tool has `{ ok, error, cancelled, totalMs, maxMs, histogram }`.
    pub fn metrics(&self) -> String {
        let Metrics { methods, tools, refusals } = &self.metrics;
        let mut metrics = json!({ "bucketsMs": BUCKETS, "methods": methods, "tools": tools, "refusals": refusals });
        for (name, value) in self.gauges() {
            metrics[name] = value.into();
        }
        metrics.to_string()
    }

    fn gauges(&self) -> [(&'static str, usize); 3] {
        [
            ("calls", self.calls.len()),
            ("sessions", self.sessions.len()),
            ("streams", self.http.standing_streams()),
        ]
    }

    /// The same in Prometheus's text format.
    pub(super) fn prometheus_text(&self) -> String {
        let mut out = String::new();
        let mut write = || {
            self.metrics.methods.write_prometheus(&mut out, "mcp_request", "method")?;
            self.metrics.tools.write_prometheus(&mut out, "mcp_tool_call", "tool")?;
            writeln!(out, "# TYPE mcp_http_refusals_total counter")?;
            for (status, count) in &self.metrics.refusals {
                writeln!(out, r#"mcp_http_refusals_total{{status="{status}"}} {count}"#)?;
            }
            self.gauges().iter().try_for_each(|(name, value)| {
                writeln!(out, "# TYPE mcp_open_{name} gauge\nmcp_open_{name} {value}")
            })
        };
        write().expect("a String takes any write");
        out
    }
}
