//! Lays out text for people. Nothing here prints.

use chainlesschain_mcp_catalog::text::one_line;
use chainlesschain_mcp_catalog::{Access, Enforcement, Finding, Permissions};
use comfy_table::{ContentArrangement, Table, presets};
use console::Term;

/// Aligned columns that wrap to the terminal. With empty titles there is no header.
pub fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if titles != [""; N] {
        table.set_header(titles);
    }
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| one_line(&cell))));
    if let Some((_, columns)) = Term::stdout().size_checked() {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(columns);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// A heading with its body indented below it.
pub fn section(title: &str, body: &str) -> String {
    body.lines().fold(one_line(title), |text, line| format!("{text}\n  {line}"))
}

pub fn findings(findings: &[Finding]) -> String {
    let row = |each: &Finding| {
        [each.kind.clone(), each.tool.clone().unwrap_or_default(), each.detail.clone()]
    };
    table([""; 3], findings.iter().map(row))
}

pub fn permissions(permissions: &Permissions, sandbox: &Enforcement) -> String {
    let mut rows = vec![("Read and write", "its own data folder".to_string())];
    rows.extend(permissions.files.iter().map(|grant| {
        let access = if grant.access == Access::ReadWrite { "Read and write" } else { "Read" };
        (access, grant.path.display().to_string())
    }));
    let network = if permissions.network { "any address, this machine's included" } else { "none" };
    rows.push(("Network", network.into()));
    if !permissions.environment.is_empty() {
        rows.push(("Environment", permissions.environment.join(", ")));
    }
    rows.push(("Sandbox", sandbox.to_string()));
    table([""; 2], rows.into_iter().map(|(label, text)| [label.into(), text]))
}
