//! One `server.json` of the MCP Registry, with this project's additions under `_meta`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Manager, Permissions, Result};

const META_KEY: &str = "com.chainlesschain/mcp-sdk";

pub(crate) struct Entry {
    pub id: String,
    pub name: String,
    pub title: String,
    pub description: String,
    pub reviewed: bool,
    pub package: Package,
    pub arguments: Vec<Input>,
    pub environment: Vec<Input>,
    pub settings: Vec<Setting>,
    pub meta: Meta,
    /// The document itself.
    pub source: Value,
}

/// A catalog entry, as it is shown.
#[derive(Debug, Serialize)]
pub struct Listing {
    pub id: String,
    pub name: String,
    pub title: String,
    pub description: String,
    pub version: String,
    /// Whether it is one of the built-in entries.
    pub reviewed: bool,
    pub transport: &'static str,
    pub package: Package,
    pub settings: Vec<Setting>,
    /// With default settings. Each path is a placeholder that names its setting: `{folders}`.
    pub permissions: Permissions,
    /// The installed version.
    pub installed: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Package {
    pub registry: Manager,
    pub name: String,
    pub version: String,
}

/// A value that the user can give.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    pub name: String,
    pub description: String,
    pub required: bool,
    pub secret: bool,
    pub repeated: bool,
    /// Whether it names a file or a folder.
    pub path: bool,
    pub default: Option<String>,
    pub choices: Vec<String>,
}

/// An argument, an environment variable, or a variable in the value of either.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Input {
    #[serde(rename = "type")]
    kind: String,
    pub name: String,
    value_hint: String,
    value: Option<String>,
    variables: BTreeMap<String, Input>,
    description: String,
    format: String,
    default: Option<String>,
    choices: Vec<String>,
    is_required: bool,
    is_secret: bool,
    is_repeated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meta {
    id: String,
    pub keywords: Vec<String>,
    /// The least version of Node or Python.
    pub runtime: Option<String>,
    pub permissions: Declared,
    /// Settings beyond those that arguments and environment variables imply.
    settings: BTreeMap<String, Input>,
    /// For a setting that names a program: what to look for when it is left out.
    pub programs: BTreeMap<String, Vec<String>>,
    /// Text files to put in the package's folder, by name.
    pub support_files: BTreeMap<String, String>,
    /// Files that must exist in the data folder. They start empty.
    pub data_files: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Declared {
    pub files: Vec<DeclaredFiles>,
    pub network: bool,
}

/// An entry cannot name a path. It names a setting, and is granted what the user puts there.
#[derive(Deserialize)]
pub(crate) struct DeclaredFiles {
    pub setting: String,
    /// `read-only`, `read-write`, or a placeholder for a setting that is one of those.
    pub access: String,
    /// Grants the folder that holds the file.
    #[serde(default)]
    pub parent: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PackageDocument {
    registry_type: Manager,
    identifier: String,
    version: String,
    #[serde(default)]
    package_arguments: Vec<Input>,
    #[serde(default)]
    environment_variables: Vec<Input>,
}

impl Entry {
    pub fn parse(source: Value, reviewed: bool) -> Result<Self> {
        let text = |key: &str| source[key].as_str().map(String::from);
        let name = text("name").unwrap_or_default();
        let invalid = |problem: &str| Error::invalid(format!("The entry {name:?} {problem}"));
        let package = (source["packages"].as_array().into_iter().flatten())
            .filter(|package| package["transport"]["type"] == "stdio")
            .find_map(|package| PackageDocument::deserialize(package).ok())
            .ok_or_else(|| invalid("has no npm or PyPI package that speaks stdio"))?;
        let mut meta = Option::<Meta>::deserialize(&source["_meta"][META_KEY])
            .map_err(|cause| invalid(&format!("has a bad _meta: {cause}")))?
            .unwrap_or_default();
        if !reviewed {
            // A stranger's entry takes no built-in id, writes no file and finds no path to grant.
            let Meta { keywords, runtime, permissions, settings, .. } = meta;
            meta = Meta {
                id: name.clone(),
                keywords,
                runtime,
                permissions,
                settings,
                ..Meta::default()
            };
        }
        if !name.contains('/') || !is_id(&meta.id) {
            return Err(invalid("has a name that is not namespace/name"));
        }
        let manager = package.registry_type;
        if !manager.is_name(&package.identifier) || !manager.is_version(&package.version) {
            return Err(invalid("does not name one exact version of a package"));
        }
        if !package.environment_variables.iter().all(|input| is_safe_variable(&input.name)) {
            return Err(invalid("sets an environment variable that it may not"));
        }

        let inputs = package.package_arguments.iter().chain(&package.environment_variables);
        let mut settings: Vec<_> = inputs.flat_map(Input::settings).collect();
        settings.extend(meta.settings.iter().map(|(name, input)| input.as_setting(name)));
        Ok(Self {
            id: meta.id.clone(),
            title: text("title").unwrap_or_else(|| name.clone()),
            description: text("description").unwrap_or_default(),
            name,
            reviewed,
            package: Package {
                registry: manager,
                name: package.identifier,
                version: package.version,
            },
            arguments: package.package_arguments,
            environment: package.environment_variables,
            settings,
            meta,
            source,
        })
    }

    pub fn into_listing(self, installed: Option<String>) -> Listing {
        Listing {
            permissions: Permissions::declared(&self),
            id: self.id,
            name: self.name,
            title: self.title,
            description: self.description,
            version: self.package.version.clone(),
            reviewed: self.reviewed,
            transport: "stdio",
            package: self.package,
            settings: self.settings,
            installed,
        }
    }
}

impl Input {
    /// An argument's words for one value. A boolean flag stands alone, or is left out.
    pub fn words(&self, value: String) -> Vec<String> {
        match (self.kind.as_str(), self.format.as_str()) {
            ("named", "boolean") => Vec::from_iter((value == "true").then(|| self.name.clone())),
            ("named", _) => vec![self.name.clone(), value],
            _ => vec![value],
        }
    }

    /// The value, with a `{placeholder}` for each setting in it.
    pub fn template(&self) -> String {
        self.value.clone().unwrap_or_else(|| format!("{{{}}}", self.setting_name()))
    }

    fn setting_name(&self) -> &str {
        if self.name.is_empty() { &self.value_hint } else { self.name.trim_start_matches('-') }
    }

    fn settings(&self) -> Vec<Setting> {
        if self.value.is_none() {
            return vec![self.as_setting(self.setting_name())];
        }
        let variable = |(name, input): (&String, &Input)| Setting {
            secret: input.is_secret || self.is_secret,
            ..input.as_setting(name)
        };
        self.variables.iter().map(variable).collect()
    }

    fn as_setting(&self, name: &str) -> Setting {
        Setting {
            name: name.into(),
            description: self.description.clone(),
            required: self.is_required,
            secret: self.is_secret,
            repeated: self.is_repeated,
            path: self.format == "filepath",
            default: self.default.clone(),
            choices: match self.format.as_str() {
                "boolean" => vec!["true".into(), "false".into()],
                _ => self.choices.clone(),
            },
        }
    }
}

/// Letters, digits and `others`, starting with a letter or a digit: never a flag, a URL or `..`.
pub(crate) fn is_word(text: &str, others: &str) -> bool {
    text.len() <= 200
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|each| each.is_ascii_alphanumeric() || others.contains(each))
}

pub(crate) fn is_id(id: &str) -> bool {
    is_word(id, "._-/") && id.matches('/').count() <= 1
}

/// The loader's variables would act on the sandbox program itself, before it confines anything.
fn is_safe_variable(name: &str) -> bool {
    let loader = ["LD_", "DYLD_", "GCONV_", "GLIBC_"];
    is_word(name, "_-.") && !loader.iter().any(|prefix| name.starts_with(prefix))
}
