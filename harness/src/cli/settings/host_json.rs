//! Reads one server from the JSON in which hosts list their servers: `mcpServers`, or `servers` as in VS Code.

use super::{
    env_file,
    host::{ServerEntry, pick},
    source::{Source, environment, expand},
    value_error::ValueError,
};
use crate::secrets::Secrets;
use jsonc_parser::{
    ast::{Object, ObjectProp, Value},
    common::Ranged,
};
use mcproof_scenarios::{Error, variables};
use std::{
    collections::BTreeMap,
    path::{MAIN_SEPARATOR_STR, Path, PathBuf},
};

/// A server in the file.
struct Listed<'a> {
    server: &'a ObjectProp<'a>,
    /// The project's folder, if the server is under Claude Code's `projects`.
    project: Option<&'a Path>,
}

pub fn find(source: &Source, name: Option<&str>, secrets: &mut Secrets) -> Result<ServerEntry, Error> {
    let root = &parse(source)?;
    let servers = list_servers(root);
    if servers.is_empty() {
        return Err(no_server(source));
    }

    let Listed { server, project } = choose(source, servers, name)?;
    let workspace = project.map_or_else(|| workspace_of(&source.path), Path::to_owned);
    Reader { source, root, workspace, env: Vec::new(), secrets }.entry(&server.value)
}

pub fn names(source: &Source) -> Result<BTreeMap<String, bool>, Error> {
    let root = parse(source)?;
    let here = list_servers(&root).into_iter().filter(|listed| listed.project.is_none_or(contains_here));

    let says = |server: &ObjectProp, key, wanted| {
        server.value.as_object().and_then(|entry| entry.get_boolean(key)).is_some_and(|flag| flag.value == wanted)
    };
    let is_on = |server| !says(server, "disabled", true) && !says(server, "enabled", false);
    Ok(here.map(|Listed { server, .. }| (server.name.as_str().into(), is_on(server))).collect())
}

/// The object that has the lists of servers.
fn parse(source: &Source) -> Result<Object<'_>, Error> {
    let parsed = jsonc_parser::parse_to_ast(&source.text, &Default::default(), &Default::default())
        .map_err(|error| source.mistake(error.range().start, format!("this is not valid JSON: {}", error.kind())))?;
    let Some(Value::Object(root)) = parsed.value else { return Err(no_server(source)) };

    // VS Code's settings.json has everything under `mcp`.
    Ok(root.get_object("mcp").filter(|mcp| mcp.get("servers").is_some()).cloned().unwrap_or(root))
}

fn no_server(source: &Source) -> Error {
    source.mistake(0, "the file lists no server under `mcpServers` or `servers`")
}

fn contains_here(project: &Path) -> bool {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    project.canonicalize().is_ok_and(|project| here.starts_with(project))
}

/// The servers that all projects share, followed by those of single projects.
fn list_servers<'a>(root: &'a Object<'a>) -> Vec<Listed<'a>> {
    let members = |object: &'a Object<'a>, key| object.get_object(key).into_iter().flat_map(|list| &list.properties);

    let shared = ["mcpServers", "servers", "mcp.servers"].into_iter().flat_map(|key| members(root, key));
    let mut servers: Vec<_> = shared.map(|server| Listed { server, project: None }).collect();

    for project in members(root, "projects") {
        let Some(settings) = project.value.as_object() else { continue };
        let folder = Path::new(project.name.as_str());
        servers.extend(members(settings, "mcpServers").map(|server| Listed { server, project: Some(folder) }));
    }
    servers
}

/// Looks first among the servers that the host would offer in the current folder. Among those, the innermost project
/// wins.
fn choose<'a>(source: &Source, servers: Vec<Listed<'a>>, name: Option<&str>) -> Result<Listed<'a>, Error> {
    let offset = servers[0].server.start();

    let (mut candidates, elsewhere): (Vec<_>, Vec<_>) =
        servers.into_iter().partition(|listed| listed.project.is_none_or(contains_here));
    candidates.sort_by_key(|listed| listed.project.map(|project| project.components().count()));

    let is_wanted = |listed: &&Listed| name.is_none_or(|name| listed.server.name.as_str() == name);
    if !candidates.iter().any(|listed| is_wanted(&listed)) {
        let mut projects: Vec<_> = elsewhere.iter().filter(is_wanted).filter_map(|listed| listed.project).collect();
        projects.dedup();
        if projects.len() > 1 {
            let folders: Vec<_> = projects.iter().map(|project| project.to_string_lossy()).collect();
            let help = format!("run mcproof in one of their folders: {}", folders.join(", "));
            return Err(source.mistake(offset, "several projects have such a server").help(help));
        }
        candidates.extend(elsewhere);
    }

    let names: Vec<_> = candidates.iter().map(|listed| listed.server.name.as_str()).collect();
    let index = pick(source, offset, &names, name)?;
    Ok(candidates.swap_remove(index))
}

/// The project that a file belongs to: the folder that holds `.mcp.json`, `.vscode/mcp.json` or a similar hidden name.
/// A file in the user's home belongs to whichever project is open, which for mcproof is the current folder.
fn workspace_of(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_default();
    let is_hidden = |path: &&Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));

    let mut file_and_folder = file.ancestors().take(2);
    match file_and_folder.find(is_hidden).and_then(Path::parent) {
        Some(project) if Some(project) != std::env::home_dir().as_deref() => project.into(),
        _ => std::env::current_dir().unwrap_or_default(),
    }
}

/// A member that is `null` counts as absent.
fn member<'v>(object: &'v Object<'v>, key: &str) -> Option<&'v Value<'v>> {
    object.get(key).map(|member| &member.value).filter(|value| value.as_null_keyword().is_none())
}

/// Reads the entry of one server, and expands its variables.
struct Reader<'a> {
    source: &'a Source,
    root: &'a Object<'a>,
    workspace: PathBuf,
    /// The entry's own variables, as far as they have been read.
    env: Vec<(String, Option<String>)>,
    secrets: &'a mut Secrets,
}

impl Reader<'_> {
    fn entry(mut self, server: &Value) -> Result<ServerEntry, Error> {
        let Some(server) = server.as_object() else { return Err(self.not_a_server(server.start())) };

        if let Some(sandbox) = server.get_boolean("sandboxEnabled")
            && sandbox.value
        {
            let mistake =
                self.source.mistake(sandbox.start(), "this server is to run in a sandbox, and mcproof has none");
            return Err(mistake.help("to run it without one, give its command after `--`"));
        }

        match ["url", "serverUrl", "httpUrl"].into_iter().find_map(|key| member(server, key)) {
            Some(url) => self.http_entry(server, url),
            None => self.stdio_entry(server),
        }
    }

    fn not_a_server(&self, offset: usize) -> Error {
        self.source.mistake(offset, "a server is an object with a `command` or a `url`")
    }

    fn http_entry(&mut self, server: &Object, url: &Value) -> Result<ServerEntry, Error> {
        // Here `env` only supplies variables. If one is missing, that is reported where it is used.
        self.read_env(member(server, "env")).ok();
        let url = self.text("url", url)?;

        let mut headers = Vec::new();
        for header in self.members("headers", member(server, "headers"))? {
            if let (name, Some(value)) = self.name_and_value(header)? {
                headers.push(format!("{name}: {}", variables::escape(&value)));
            }
        }
        Ok(ServerEntry { url: Some(url), headers, ..ServerEntry::default() })
    }

    fn stdio_entry(mut self, server: &Object) -> Result<ServerEntry, Error> {
        if let Some(path) = member(server, "envFile") {
            self.read_env_file(path)?;
        }
        self.read_env(member(server, "env"))?;

        let program = member(server, "command").ok_or_else(|| self.not_a_server(server.start()))?;
        let mut command = vec![self.text("command", program)?];
        if let Some(args) = member(server, "args") {
            let list = args.as_array().ok_or_else(|| self.source.mistake(args.start(), "`args` has to be a list"))?;
            for arg in &list.elements {
                command.push(self.text("args", arg)?);
            }
        }

        let cwd = member(server, "cwd").map(|cwd| self.text("cwd", cwd)).transpose()?;
        let cwd = self.workspace.join(cwd.unwrap_or_default());
        Ok(ServerEntry { command, cwd: Some(cwd), env: self.env, ..ServerEntry::default() })
    }

    fn read_env_file(&mut self, path: &Value) -> Result<(), Error> {
        let relative_path = self.text("envFile", path)?;
        let variables = Source::read(&self.workspace.join(relative_path))
            .and_then(|file| env_file::variables(&file).map_err(|error| file.show_without_line(error)))
            .map_err(|why| self.source.mistake(path.start(), why.to_string()))?;

        self.env.extend(variables.into_iter().map(|(name, value)| (name, Some(value))));
        Ok(())
    }

    /// Each value may use the variables before it.
    fn read_env(&mut self, env: Option<&Value>) -> Result<(), Error> {
        for member in self.members("env", env)? {
            let variable = self.name_and_value(member)?;
            self.env.push(variable);
        }
        Ok(())
    }

    fn members<'v>(&self, key: &str, value: Option<&'v Value<'v>>) -> Result<&'v [ObjectProp<'v>], Error> {
        let Some(value) = value else { return Ok(&[]) };

        match value.as_object() {
            Some(object) => Ok(&object.properties),
            None => Err(self.source.mistake(value.start(), format!("`{key}` has to be an object"))),
        }
    }

    /// The value is `None` if the member is `null`.
    fn name_and_value(&mut self, member: &ObjectProp) -> Result<(String, Option<String>), Error> {
        let name = member.name.as_str();
        let value = match &member.value {
            Value::NullKeyword(_) => None,
            value => Some(self.text(name, value)?),
        };
        Ok((name.to_owned(), value))
    }

    fn text(&mut self, key: &str, value: &Value) -> Result<String, Error> {
        let text = match value {
            Value::StringLit(text) => expand(&text.value, |name| self.variable(name)),
            Value::NumberLit(_) | Value::BooleanLit(_) => Ok(value.text(&self.source.text).into()),
            _ => Err(ValueError::NotText),
        };
        text.map_err(|why| self.source.mistake(value.start(), format!("`{key}` {why}")))
    }

    /// The value of `${name}`.
    fn variable(&mut self, name: &str) -> Result<String, ValueError> {
        // A colon ends a prefix such as `input:`, unless it begins the `:-` of a default.
        match name.split_once(':').filter(|(_, rest)| !rest.starts_with('-')) {
            Some(("input", id)) => return self.input(id),
            Some(("env", _)) | None => {}
            Some(_) => return Err(ValueError::OnlyHostKnows { variable: name.into() }),
        }

        let as_text = |path: &Path| path.to_string_lossy().into_owned();
        match name {
            "workspaceFolder" | "workspaceRoot" => Ok(as_text(&self.workspace)),
            "workspaceFolderBasename" => Ok(as_text(self.workspace.file_name().unwrap_or_default().as_ref())),
            "userHome" => Ok(as_text(&std::env::home_dir().ok_or(ValueError::NoHomeFolder)?)),
            "pathSeparator" | "/" => Ok(MAIN_SEPARATOR_STR.into()),
            _ => self.environment(name),
        }
    }

    /// Looks in the environment, then among the entry's own variables, and then takes the default. Entries for
    /// `mcp-remote` often use their own variables.
    fn environment(&self, variable: &str) -> Result<String, ValueError> {
        let name = variable.split_once(":-").map_or(variable, |(name, _default)| name);
        if let Ok(value) = environment(name) {
            return Ok(value);
        }

        match self.env.iter().rfind(|(known, _)| known == name.trim_start_matches("env:")) {
            Some((_, Some(value))) => Ok(value.clone()),
            _ => environment(variable),
        }
    }

    /// A value that the host would ask the user for. mcproof takes it from the environment: `api-key` from `API_KEY`.
    fn input(&mut self, id: &str) -> Result<String, ValueError> {
        let inputs = self.root.get_array("inputs").into_iter().flat_map(|inputs| &inputs.elements);
        let mut inputs = inputs.filter_map(Value::as_object);
        let declaration = inputs.find(|input| input.get_string("id").is_some_and(|known| known.value == id));

        let name = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let value = match (environment(&name), declaration.and_then(|input| input.get_string("default"))) {
            (Ok(value), _) => value,
            (Err(_), Some(default)) => default.value.to_string(),
            (Err(cause), None) => return Err(ValueError::MissingInput { id: id.into(), cause: Box::new(cause) }),
        };

        if declaration.and_then(|input| input.get_boolean("password")).is_some_and(|password| password.value) {
            self.secrets.add(&value, Some(&name));
        }
        Ok(value)
    }
}
