//! Matches URIs against RFC 6570 templates, in linear time.

use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

#[derive(Debug)]
pub(crate) struct UriTemplate {
    /// The text before the first expression: most templates are ruled out by it alone.
    prefix: String,
    pattern: String,
    /// Compiled on first use, so that many templates do not slow the start.
    regex: OnceLock<Option<Regex>>,
    /// One for each group of the pattern.
    positional: Vec<Variable>,
    /// Those of `{?…}` and `{&…}`: optional, and in any order.
    query: Vec<Variable>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    /// For `{name*}`: what separates its values.
    separator: Option<char>,
    may_be_absolute: bool,
}

pub(crate) struct Match {
    pub variables: Map<String, Value>,
    /// A variable whose value would lead out of a folder that it is joined to.
    pub traversal: Option<String>,
}

impl UriTemplate {
    pub fn parse(template: &str) -> Result<Self, String> {
        let mut parts = template.split('{');
        let mut literal = parts.next().unwrap_or_default();
        let mut parsed = Self {
            prefix: literal.to_owned(),
            pattern: format!("^{}", regex::escape(literal)),
            regex: OnceLock::new(),
            positional: Vec::new(),
            query: Vec::new(),
        };
        for part in parts {
            let (expression, rest) = part.split_once('}').ok_or("has a { that is not closed")?;
            parsed.add_expression(expression, literal)?;
            literal = rest;
            parsed.pattern += &regex::escape(literal);
        }
        if template.matches('}').count() != template.matches('{').count() {
            return Err("has a } that was not opened".into());
        }
        parsed.pattern.push('$');
        Ok(parsed)
    }

    fn add_expression(&mut self, expression: &str, literal_before: &str) -> Result<(), String> {
        let operator = expression.chars().next().filter(|first| "+#./;?&".contains(*first));
        let specifications = &expression[usize::from(operator.is_some())..];
        let is_query = matches!(operator, Some('?' | '&'));
        if is_query && self.query.is_empty() {
            self.pattern += "(?:[?&](?<query>[^#]*))?";
        }
        let several = specifications.contains(',');
        for (index, specification) in specifications.split(',').enumerate() {
            let exploded = specification.ends_with('*');
            let name = specification.trim_end_matches('*').split(':').next().unwrap_or_default();
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_.-%".contains(c)) {
                return Err(format!("has an expression that is not RFC 6570: {{{expression}}}"));
            }
            let comma = if index == 0 { "" } else { "," };
            let but_comma = if several { "," } else { "" };
            let group = format!("(?<v{}>", self.positional.len());
            let (pattern, separator) = match operator {
                None => (format!("{comma}{group}[^/?#{but_comma}]+)"), ','),
                Some('+') => (format!("{comma}{group}(?s:.+?))"), ','),
                Some('#') if index == 0 => (format!("(?:#{group}(?s:.*?)))?"), ','),
                Some('#') => (format!("(?:,{group}(?s:.*?)))?"), ','),
                Some('/') if exploded => (format!("(?:/{group}[^?#]*))?"), '/'),
                Some('/') => (format!("(?:/{group}[^/?#]*))?"), '/'),
                Some('.') if exploded => (format!(r"\.{group}[^/?#]+)"), '.'),
                Some('.') => (format!(r"\.{group}[^/?#.]+)"), '.'),
                Some(';') => (format!("(?:;{}=?{group}[^/?#;]*))?", regex::escape(name)), ','),
                Some(_) => (String::new(), '&'),
            };
            self.pattern += &pattern;
            // `file://{+path}` asks for an absolute path; `file:///docs/{+path}` does not.
            let starts_path = literal_before.ends_with("://") || !literal_before.ends_with('/');
            let variable = Variable {
                name: name.to_owned(),
                separator: exploded.then_some(separator),
                may_be_absolute: is_query || matches!(operator, Some('+' | '#')) && starts_path,
            };
            if is_query { &mut self.query } else { &mut self.positional }.push(variable);
        }
        Ok(())
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.positional.iter().chain(&self.query).any(|variable| variable.name == name)
    }

    pub fn matches(&self, uri: &str) -> Option<Match> {
        if !uri.starts_with(&self.prefix) {
            return None;
        }
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).ok()).as_ref()?;
        let captures = regex.captures(uri)?;
        let mut found = Match { variables: Map::new(), traversal: None };
        for (index, variable) in self.positional.iter().enumerate() {
            let Some(text) = captures.name(&format!("v{index}")) else { continue };
            let values = text.as_str().split(|c| Some(c) == variable.separator);
            found.add(variable, values)?;
        }
        let query = captures.name("query").map_or("", |query| query.as_str());
        for variable in &self.query {
            let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
            let values = pairs.filter(|(name, _)| *name == variable.name).map(|(_, value)| value);
            found.add(variable, values)?;
        }
        Some(found)
    }
}

impl Match {
    /// `None` if a value is not UTF-8 once decoded.
    fn add<'a>(
        &mut self,
        variable: &Variable,
        values: impl Iterator<Item = &'a str>,
    ) -> Option<()> {
        let decode = |value| percent_decode_str(value).decode_utf8().ok().map(String::from);
        let mut values: Vec<String> = values.map(decode).collect::<Option<_>>()?;
        let escapes =
            |value: &String| climbs(value) || !variable.may_be_absolute && is_absolute(value);
        let joins_to_absolute =
            variable.separator == Some('/') && values.len() > 1 && values[0].is_empty();
        if joins_to_absolute || values.iter().any(escapes) {
            self.traversal = Some(variable.name.clone());
        }
        let value = match (variable.separator, values.is_empty()) {
            (_, true) => return Some(()),
            (Some(_), _) => values.into(),
            (None, _) => values.pop().into(),
        };
        self.variables.insert(variable.name.clone(), value);
        Some(())
    }
}

fn climbs(path: &str) -> bool {
    path.contains('\0') || path.split(['/', '\\']).any(|segment| segment == "..")
}

fn is_absolute(path: &str) -> bool {
    matches!(
        path.as_bytes(),
        [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]
    )
}
