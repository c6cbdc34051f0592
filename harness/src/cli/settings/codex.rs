//! Reads one server from Codex's `config.toml`. Codex expands no variables in its values, so neither does mcproof.

use super::{
    file::{offset_of, parse_toml},
    host::{ServerEntry, pick},
    source::{Source, environment},
};
use mcproof_scenarios::{Error, variables};
use std::collections::BTreeMap;
use toml_edit::{Item, TableLike};

pub fn find(source: &Source, name: Option<&str>) -> Result<ServerEntry, Error> {
    let document = parse_toml(source)?;

    let listed = document.get("mcp_servers").and_then(Item::as_table_like);
    let servers: Vec<_> = listed.into_iter().flat_map(TableLike::iter).collect();
    let Some((_, first)) = servers.first() else {
        return Err(source.mistake(0, "the file lists no server under `mcp_servers`"));
    };

    let names: Vec<_> = servers.iter().map(|(name, _)| *name).collect();
    let (_, server) = servers[pick(source, offset_of(first), &names, name)?];
    Reader { source, server }.entry()
}

pub fn names(source: &Source) -> Result<BTreeMap<String, bool>, Error> {
    let document = parse_toml(source)?;
    let servers = document.get("mcp_servers").and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);

    let is_on = |server: &Item| server.get("enabled").and_then(Item::as_bool) != Some(false);
    Ok(servers.map(|(name, server)| (name.into(), is_on(server))).collect())
}

struct Reader<'a> {
    source: &'a Source,
    server: &'a Item,
}

impl Reader<'_> {
    fn entry(&self) -> Result<ServerEntry, Error> {
        if let Some(url) = self.text("url")? {
            return Ok(ServerEntry { url: Some(url), headers: self.headers()?, ..ServerEntry::default() });
        }

        let Some(program) = self.text("command")? else {
            return Err(self.source.mistake(offset_of(self.server), "a server is a table with a `command` or a `url`"));
        };
        Ok(ServerEntry {
            command: [vec![program], self.list("args")?].concat(),
            cwd: self.text("cwd")?.map(Into::into),
            env: self.table("env")?.into_iter().map(|(name, value)| (name, Some(value))).collect(),
            ..ServerEntry::default()
        })
    }

    fn headers(&self) -> Result<Vec<String>, Error> {
        let mut headers = Vec::new();
        for (name, value) in self.table("http_headers")? {
            headers.push((name, variables::escape(&value).to_string()));
        }
        for (name, variable) in self.table("env_http_headers")? {
            // Codex leaves such a header out while its variable is not set.
            if environment(&variable).is_ok() {
                headers.push((name, format!("${{{variable}}}")));
            }
        }
        if let Some(variable) = self.text("bearer_token_env_var")? {
            headers.push(("Authorization".into(), format!("Bearer ${{{variable}}}")));
        }

        // Of two headers with the same name, the later one counts.
        let lines = headers.into_iter().map(|(name, value)| (name.to_lowercase(), format!("{name}: {value}")));
        Ok(lines.collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn text(&self, key: &str) -> Result<Option<String>, Error> {
        self.member(key, "text", |item| item.as_str().map(Into::into))
    }

    fn list(&self, key: &str) -> Result<Vec<String>, Error> {
        let read = |item: &Item| item.as_array()?.iter().map(|word| word.as_str().map(Into::into)).collect();
        Ok(self.member(key, "a list of texts", read)?.unwrap_or_default())
    }

    fn table(&self, key: &str) -> Result<Vec<(String, String)>, Error> {
        let read = |item: &Item| {
            item.as_table_like()?.iter().map(|(name, value)| Some((name.into(), value.as_str()?.into()))).collect()
        };
        Ok(self.member(key, "a table of texts", read)?.unwrap_or_default())
    }

    /// `kind` says what the value has to be, for the message if `read` refuses it.
    fn member<T>(&self, key: &str, kind: &str, read: impl Fn(&Item) -> Option<T>) -> Result<Option<T>, Error> {
        let Some(item) = self.server.get(key) else { return Ok(None) };

        match read(item) {
            Some(value) => Ok(Some(value)),
            None => Err(self.source.mistake(offset_of(item), format!("`{key}` has to be {kind}"))),
        }
    }
}
