//! Checks what the user set, and fills it into an entry's `{placeholders}`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::entry::Entry;
use crate::{Error, Result, Setting};

/// The values of each setting. Only a repeated one has several.
pub type Values = BTreeMap<String, Vec<String>>;

/// The earlier values that the entry still has a use for, with `changes` over them.
pub fn merge(entry: &Entry, earlier: &Values, changes: &BTreeMap<String, Value>) -> Result<Values> {
    let names: Vec<_> = entry.settings.iter().map(|setting| setting.name.as_str()).collect();
    if let Some(unknown) = changes.keys().find(|name| !names.contains(&name.as_str())) {
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        let id = &entry.id;
        return Err(Error::invalid(format!("{id} has no setting {unknown:?}. It has: {known}")));
    }
    let mut values = Values::new();
    for setting in &entry.settings {
        let mut given = match changes.get(&setting.name) {
            Some(change) => texts(setting, change)?,
            None => earlier.get(&setting.name).cloned().unwrap_or_default(),
        };
        if given.is_empty() {
            let mut programs = entry.meta.programs.get(&setting.name).into_iter().flatten();
            let found = programs.find_map(|program| which::which(program).ok());
            given.extend(found.map(|path| path.display().to_string()));
        }
        if !given.is_empty() {
            values.insert(setting.name.clone(), checked(setting, given)?);
        }
    }
    Ok(values)
}

/// The required settings that have no value.
pub fn missing(entry: &Entry, values: &Values) -> Vec<Setting> {
    let is_missing = |setting: &&Setting| {
        setting.required && setting.default.is_none() && !values.contains_key(&setting.name)
    };
    entry.settings.iter().filter(is_missing).cloned().collect()
}

fn texts(setting: &Setting, value: &Value) -> Result<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    (items.iter().filter(|item| !item.is_null() && *item != ""))
        .map(|item| match item {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(item.to_string()),
            _ => Err(Error::invalid(format!("The setting {} must be text", setting.name))),
        })
        .collect()
}

fn checked(setting: &Setting, values: Vec<String>) -> Result<Vec<String>> {
    let invalid = |problem: &str| Error::invalid(format!("The setting {} {problem}", setting.name));
    if values.len() > 1 && !setting.repeated {
        return Err(invalid("takes one value"));
    }
    let check = |value: String| {
        if !setting.choices.is_empty() && !setting.choices.contains(&value) {
            Err(invalid(&format!("must be one of: {}", setting.choices.join(", "))))
        } else if value.contains('\0') {
            Err(invalid("holds a NUL character"))
        } else if setting.path {
            Ok(existing_path(Path::new(&value))?.display().to_string())
        } else {
            Ok(value)
        }
    };
    values.into_iter().map(check).collect()
}

/// Absolute and free of links. A shell leaves the tilde of `name=~/x` alone, so it is read here.
pub fn existing_path(path: &Path) -> Result<PathBuf> {
    let path = match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    dunce::canonicalize(&path)
        .map_err(|cause| Error::invalid(format!("Cannot use {}: {cause}", path.display())))
}

/// Everything that a template can name.
pub struct Placeholders(Values);

impl Placeholders {
    pub fn new(entry: &Entry, values: &Values, folders: &[(&str, &Path)]) -> Self {
        let folders = folders.iter().map(|(name, path)| (name.to_string(), path.display()));
        let folders = Self(folders.map(|(name, path)| (name, vec![path.to_string()])).collect());
        let mut all = folders.0.clone();
        for setting in &entry.settings {
            let default = || setting.default.iter().flat_map(|text| folders.fill(text)).collect();
            let value = values.get(&setting.name).cloned().unwrap_or_else(default);
            all.insert(setting.name.clone(), value);
        }
        Self(all)
    }

    /// One text for each value of a repeated setting, and none if a setting has no value.
    /// Values are not searched for further placeholders, and unknown ones stay as they are.
    pub fn fill(&self, template: &str) -> Vec<String> {
        const MAX_TEXTS: usize = 1000;
        let mut parts = template.split('{');
        let mut texts = vec![parts.next().unwrap_or_default().to_string()];
        for part in parts {
            let known =
                part.split_once('}').and_then(|(name, rest)| Some((self.0.get(name)?, rest)));
            let endings = match known {
                Some((values, rest)) => values.iter().map(|value| value.clone() + rest).collect(),
                None => vec![format!("{{{part}")],
            };
            texts = (texts.iter())
                .flat_map(|text| endings.iter().map(move |ending| text.clone() + ending))
                .take(MAX_TEXTS)
                .collect();
        }
        texts
    }
}
