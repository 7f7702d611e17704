//! What a host registers: tools, resources, templates, prompts and custom methods.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use super::HandlerId;
use super::builder::Host;
use super::request::Method;
use super::results::CacheHints;
use super::schemas::{Declared, Role, Schemas};
use crate::fields::Fields;
use crate::json::{self, Object};
use crate::message::MAX_NESTING;
use crate::revision::{Feature, Revision};
use crate::schema::rewrite;
use crate::template::UriTemplate;
use crate::{Error, Millis};

type Members = Map<String, Value>;

/// The kinds of definition. Each is a JSON object with the members that the protocol lists for
/// it, and these:
///
/// - `timeoutMs`: how long the handler may run, not counting waits for answers.
/// - `generated`: the keys of schemas that a library made, which are tidied for clients.
/// - `scopes` (tools): what a principal must have to call it.
/// - `task` (tools): `true` makes a call a task for the clients that have that extension.
///   `"required"` also refuses the others.
/// - `complete` (templates, prompts): the names of the arguments that have completers.
/// - `cache` (resources, templates): `{ ttlMs, scope }`.
/// - `allowTraversal` (templates): accept variables that hold `..` or an absolute path.
/// - `inputSchema` (prompts): checks the arguments, and stands in for `arguments`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Keyed by `name`.
    Tool,
    /// Keyed by `uri`.
    Resource,
    /// Keyed by `uriTemplate`.
    Template,
    /// Keyed by `name`.
    Prompt,
    /// A request that the protocol does not define, keyed by `name`.
    Method,
}

impl Kind {
    /// Every kind; a binding may pass one as its index here.
    pub const ALL: [Self; 5] =
        [Self::Tool, Self::Resource, Self::Template, Self::Prompt, Self::Method];

    pub(super) fn noun(self) -> &'static str {
        ["tool", "resource", "resource template", "prompt", "method"][self as usize]
    }

    fn key(self) -> &'static str {
        match self {
            Self::Resource => "uri",
            Self::Template => "uriTemplate",
            Self::Tool | Self::Prompt | Self::Method => "name",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskSupport {
    Never,
    Optional,
    Required,
}

pub(super) struct Definition {
    pub kind: Kind,
    pub key: String,
    pub handler: HandlerId,
    pub timeout: Option<Millis>,
    pub input: Option<Arc<Declared>>,
    pub output: Option<Arc<Declared>>,
    pub scopes: Vec<String>,
    pub task: TaskSupport,
    pub template: Option<UriTemplate>,
    pub allows_traversal: bool,
    pub completers: Vec<String>,
    pub cache: CacheHints,
    pub mime_type: Option<String>,
    /// Its entry in a list, as the latest revision has it, but for a tool's schemas.
    listing: String,
    listing_by_revision: [OnceLock<String>; Revision::ALL.len()],
}

impl Definition {
    pub fn parse(
        kind: Kind,
        json: &str,
        handler: HandlerId,
        host: Host,
        schemas: &mut Schemas,
    ) -> Result<Self, Error> {
        let json = json::replace_lone_surrogates(json);
        // Schemas are most of the text, and `schemas` may know them already.
        let mut members = Object::parse(&json);
        let [input, output] = ["inputSchema", "outputSchema"]
            .map(|key| members.as_mut().and_then(|members| members.blank(key)));
        let rest = members.map(|members| members.to_json());
        let mut fields =
            Fields::parse(&format!("{}: ", kind.noun()), rest.as_ref().map_or(&json, |it| it))?;
        let key: String = fields.required(kind.key())?;
        if key.is_empty() {
            return Err(fields.error(kind.key(), "must not be empty"));
        }
        fields.rename(format!("{} {key:?}: ", kind.noun()));
        let mut definition = Self {
            kind,
            handler,
            timeout: fields.positive("timeoutMs")?,
            input: None,
            output: None,
            scopes: Vec::new(),
            task: TaskSupport::Never,
            template: None,
            allows_traversal: false,
            completers: Vec::new(),
            cache: CacheHints::default(),
            mime_type: None,
            listing: String::new(),
            listing_by_revision: Default::default(),
            key,
        };
        let generated = fields.optional("generated")?.unwrap_or_default();
        let listing = Members::from_iter([(kind.key().to_owned(), definition.key.as_str().into())]);
        let mut reader =
            Reader { fields, generated, host, schemas, listing, definition: &mut definition };
        let (input, output) = (input.as_deref(), output.as_deref());
        match kind {
            Kind::Tool => reader.tool(input, output)?,
            Kind::Resource => reader.resource()?,
            Kind::Template => reader.template()?,
            Kind::Prompt => reader.prompt(input)?,
            Kind::Method => reader.method(input)?,
        }
        let Reader { fields, listing, .. } = reader;
        let listing = Value::Object(listing);
        definition.mime_type = listing["mimeType"].as_str().map(Into::into);
        definition.listing = listing.to_string();
        if json::is_nested_deeper(&definition.listing, MAX_NESTING) {
            let problem = format!("are nested deeper than the limit of {MAX_NESTING}");
            return Err(fields.error("its members", problem));
        }
        fields.finish()?;
        Ok(definition)
    }

    /// Whether its output schema allows something other than an object.
    pub fn has_loose_output(&self) -> bool {
        self.output.as_ref().is_some_and(|schema| schema.is_loose)
    }

    /// Its entry in a list, with only what `revision` defines.
    pub fn listed(&self, revision: Revision) -> &str {
        self.listing_by_revision[revision as usize].get_or_init(|| {
            let mut latest = Object::parse(&self.listing).expect("it was written from a map");
            for (key, schema) in [("inputSchema", &self.input), ("outputSchema", &self.output)] {
                let schema = schema.as_ref().filter(|_| self.kind == Kind::Tool);
                latest = latest.with_some(key, schema.map(|schema| &schema.listed));
            }
            if revision == Revision::LATEST {
                return latest.to_json();
            }
            let mut listing: Members =
                serde_json::from_str(&latest.to_json()).expect("its nesting was checked");
            if self.has_loose_output() && !revision.has(Feature::StructuredContentOfAnyType) {
                listing["outputSchema"] = rewrite::wrap_in_result(&listing["outputSchema"]);
            }
            if self.kind == Kind::Tool && !revision.has(Feature::ToolAnnotations) {
                listing.shift_remove("annotations");
            }
            keep_defined(&mut listing, revision);
            Value::Object(listing).to_string()
        })
    }
}

/// Removes the members of a listing, or of the server's info, that came after `revision`.
pub(super) fn keep_defined(members: &mut Members, revision: Revision) {
    members.retain(|key, _| match key.as_str() {
        "title" => revision.has(Feature::Titles),
        "icons" => revision.has(Feature::Icons),
        "outputSchema" => revision.has(Feature::StructuredContent),
        "_meta" | "lastModified" => revision.has(Feature::Metadata),
        _ => true,
    });
    if let Some(Value::Object(annotations)) = members.get_mut("annotations") {
        annotations.retain(|key, _| key != "lastModified" || revision.has(Feature::Metadata));
    }
    if let Some(Value::Array(arguments)) = members.get_mut("arguments") {
        for argument in arguments.iter_mut().filter_map(Value::as_object_mut) {
            keep_defined(argument, revision);
        }
    }
}

struct Reader<'a> {
    fields: Fields,
    generated: Vec<String>,
    host: Host,
    schemas: &'a mut Schemas,
    listing: Members,
    definition: &'a mut Definition,
}

impl Reader<'_> {
    fn tool(&mut self, input: Option<&str>, output: Option<&str>) -> Result<(), Error> {
        self.descriptive_members()?;
        self.fields.copy::<Members>("annotations", &mut self.listing)?;
        self.definition.scopes = self.fields.optional("scopes")?.unwrap_or_default();
        let is_scope = |scope: &String| {
            !scope.is_empty()
                && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
        };
        if !self.definition.scopes.iter().all(is_scope) {
            return Err(self
                .fields
                .error("scopes", "must be ASCII words, without quotes or backslashes"));
        }
        self.definition.task = match self.fields.optional("task")? {
            None | Some(Value::Bool(false)) => TaskSupport::Never,
            Some(Value::Bool(true)) => TaskSupport::Optional,
            Some(value) if value == "required" => TaskSupport::Required,
            Some(_) => return Err(self.fields.error("task", r#"must be a boolean or "required""#)),
        };
        self.definition.input = self.schema("inputSchema", input.or(Some("{}")))?;
        self.definition.output = self.schema("outputSchema", output)?;
        Ok(())
    }

    fn resource(&mut self) -> Result<(), Error> {
        if let Err(cause) = fluent_uri::Iri::parse(self.definition.key.as_str()) {
            return Err(self.fields.error("uri", format!("is not a URI: {cause}")));
        }
        self.fields.copy::<u64>("size", &mut self.listing)?;
        self.resource_members()
    }

    fn template(&mut self) -> Result<(), Error> {
        let template = UriTemplate::parse(&self.definition.key)
            .map_err(|problem| self.fields.error("uriTemplate", problem))?;
        self.completers(|name| template.has_variable(name))?;
        self.definition.template = Some(template);
        self.definition.allows_traversal = self.fields.optional("allowTraversal")?.unwrap_or(false);
        self.resource_members()
    }

    fn prompt(&mut self, input: Option<&str>) -> Result<(), Error> {
        self.descriptive_members()?;
        let mut declared = self.schema("inputSchema", input)?;
        let (arguments, schema) = match &declared {
            Some(declared) => {
                let schema = serde_json::from_str(&declared.listed).expect("it was a value");
                (arguments_of(&schema), schema)
            }
            None => {
                let (arguments, schema) = self.prompt_arguments()?;
                declared = self.schema("inputSchema", Some(&schema.to_string()))?;
                (arguments, schema)
            }
        };
        self.completers(|name| schema["properties"].get(name).is_some())?;
        self.definition.input = declared;
        if !arguments.is_empty() {
            self.listing.insert("arguments".into(), arguments.into());
        }
        Ok(())
    }

    fn method(&mut self, input: Option<&str>) -> Result<(), Error> {
        if Method::named(&self.definition.key) != Method::Custom {
            return Err(self.fields.error("name", "belongs to the protocol"));
        }
        self.definition.input = self.schema("inputSchema", input)?;
        Ok(())
    }

    fn descriptive_members(&mut self) -> Result<(), Error> {
        let listing = &mut self.listing;
        self.fields.copy::<String>("title", listing)?;
        self.fields.copy::<String>("description", listing)?;
        self.fields.copy::<Vec<Members>>("icons", listing)?;
        self.fields.copy::<Members>("_meta", listing)
    }

    fn resource_members(&mut self) -> Result<(), Error> {
        let name = self.fields.optional("name")?.unwrap_or_else(|| self.definition.key.clone());
        self.listing.insert("name".into(), name.into());
        self.descriptive_members()?;
        self.fields.copy::<String>("mimeType", &mut self.listing)?;
        self.fields.copy::<Members>("annotations", &mut self.listing)?;
        self.definition.cache = CacheHints::read(self.fields.section("cache")?)?;
        Ok(())
    }

    /// A prompt's `arguments`, and the schema that they amount to.
    fn prompt_arguments(&mut self) -> Result<(Vec<Members>, Value), Error> {
        let (mut arguments, mut properties, mut required) =
            (Vec::new(), Members::new(), Vec::new());
        for argument in self.fields.optional::<Vec<Members>>("arguments")?.unwrap_or_default() {
            let place = format!("prompt {:?}: argument ", self.definition.key);
            let mut fields = Fields::new(place, argument);
            let name: String = fields.required("name")?;
            let mut listed = Members::from_iter([("name".to_owned(), name.as_str().into())]);
            fields.copy::<String>("title", &mut listed)?;
            fields.copy::<String>("description", &mut listed)?;
            fields.copy::<bool>("required", &mut listed)?;
            fields.finish()?;
            if listed.get("required") == Some(&Value::Bool(true)) {
                required.push(name.clone());
            }
            properties.insert(name, json!({ "type": "string" }));
            arguments.push(listed);
        }
        Ok((arguments, json!({ "type": "object", "properties": properties, "required": required })))
    }

    fn completers(&mut self, exists: impl Fn(&str) -> bool) -> Result<(), Error> {
        self.definition.completers = self.fields.optional("complete")?.unwrap_or_default();
        match self.definition.completers.iter().find(|name| !exists(name)) {
            Some(name) => Err(self
                .fields
                .error("complete", format!("names {name:?}, which is not an argument"))),
            None => Ok(()),
        }
    }

    fn schema(
        &mut self,
        key: &'static str,
        text: Option<&str>,
    ) -> Result<Option<Arc<Declared>>, Error> {
        self.fields.optional::<()>(key)?;
        let role = Role {
            kind: self.definition.kind,
            is_input: key == "inputSchema",
            is_generated: self.generated.iter().any(|generated| generated == key),
        };
        let declared = text.map(|text| self.schemas.declare(text, role, self.host));
        declared.transpose().map_err(|problem| self.fields.error(key, problem))
    }
}

/// The prompt arguments that an object's schema amounts to.
fn arguments_of(schema: &Value) -> Vec<Members> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let argument = |(name, property): (&String, &Value)| {
        let mut argument = Members::from_iter([("name".to_owned(), name.as_str().into())]);
        for key in ["title", "description"] {
            argument.extend(property.get(key).map(|text| (key.to_owned(), text.clone())));
        }
        argument.insert("required".into(), required.iter().any(|key| key == name).into());
        argument
    };
    schema["properties"].as_object().into_iter().flatten().map(argument).collect()
}
