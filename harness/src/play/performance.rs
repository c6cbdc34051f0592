//! Starts the client once, as the official suite does, and plays one scenario for it.

use super::{
    catalog::Catalog,
    server::{Progress, Server},
    site::Ports,
    stdio,
};
use crate::{
    Error,
    inside::{Channel, Hooks, Launch},
    launcher::{Group, Tail, describe_exit},
    secrets::Secrets,
    trace::{About, Source, TraceFile, Tracer},
    transport::Listener,
};
use mcproof_model::{ClientEnding, EventKind, Notice, Revision, Transport};
use mcproof_scenarios::client::Scenario;
use serde_json::{Value, json};
use std::{net::Ipv4Addr, path::PathBuf, process::Stdio, rc::Rc, sync::Arc, time::Duration};
use tempfile::TempDir;
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
    time::{sleep, timeout},
};

/// A client that takes longer over one scenario is stopped, however busy it is.
const MAX_DURATION: Duration = Duration::from_secs(120);
/// After the client's exit, what it has sent is still read for this long.
const TIME_TO_DRAIN: Duration = Duration::from_millis(30);

/// What all performances of a run share.
pub struct Stage {
    pub command: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    pub secrets: Secrets,
    /// They make the starts of a Python client quick.
    pub hooks: Option<Arc<Hooks>>,
    pub is_stdio: bool,
    pub startup_timeout: Duration,
    /// How long a client may be silent while the server owes it nothing.
    pub idle_timeout: Duration,
    /// Starting is what takes a processor, so a client holds a permit only until its first request.
    pub starts: Semaphore,
}

#[derive(Clone)]
pub struct Performance {
    /// The path of the scenario's file, or its name in the suite.
    pub path: String,
    pub scenario: Scenario,
    pub revision: Revision,
    /// The value of `MCP_CONFORMANCE_SCENARIO`.
    pub started_as: String,
}

pub struct Outcome {
    pub performance: Performance,
    pub progress: Progress,
    pub ending: ClientEnding,
    /// The end of the client's stderr.
    pub stderr: String,
    pub trace: PathBuf,
    _folder: TempDir,
}

/// A server that is ready for the client.
struct Listening {
    /// The client's last argument.
    address: String,
    scenario: Scenario,
    server: Rc<Server>,
    tasks: JoinSet<()>,
}

impl Stage {
    pub fn transport(&self) -> Transport {
        if self.is_stdio { Transport::Stdio } else { Transport::Http }
    }
}

impl Performance {
    pub async fn run(self, stage: &Stage) -> Result<Outcome, Error> {
        let permit = stage.starts.acquire().await;
        let folder =
            TempDir::with_prefix("mcproof-").map_err(|cause| Error::System { action: "make a folder", cause })?;

        let trace = folder.path().join("trace.jsonl");
        let file = TraceFile::replace(&trace, stage.secrets.clone())?;
        let about = About::new(Source::Observed, stage.transport(), "mcproof client".into());
        let about = About { played: Some(self.revision), ..about };
        let tracer = Arc::new(file.begin(about.clone()));

        let mut listening = if stage.is_stdio {
            let file = file.clone();
            self.listen_on_stdio(&folder, move || file.begin(about.clone())).await?
        } else {
            self.listen_on_http(tracer.clone()).await?
        };

        let mut progress = listening.server.progress.subscribe();
        let hook = stage.hooks.as_ref().map(|hooks| hooks.open_channel(Launch::Quick)).transpose()?.flatten();
        let mut client = self.start_client(stage, &listening, hook.as_ref())?;
        let stderr = Tail::default();
        let drained = client.take_stderr().map(|pipe| stderr.drain(pipe));

        let stalled = async {
            let has_started = timeout(stage.startup_timeout, progress.changed()).await.is_ok();
            drop(permit);
            if has_started {
                timeout(MAX_DURATION, fall_idle(&mut progress, stage.idle_timeout)).await.ok();
            }
        };
        let ending = tokio::select! {
            status = client.wait() => match status {
                Ok(status) if status.success() => ClientEnding::Succeeded,
                status => ClientEnding::Failed(describe_exit(status)),
            },
            () = stalled => ClientEnding::Stalled,
        };

        sleep(TIME_TO_DRAIN).await;
        let had_cause = self.scenario.may_fail;
        tracer.observe(0, &EventKind::Noticed(Notice::ClientEnded { ending: ending.clone(), had_cause }));
        tracer.end();

        listening.tasks.shutdown().await;
        client.kill().await.ok();
        if let Some(drained) = drained {
            timeout(TIME_TO_DRAIN, drained).await.ok();
        }
        file.check_whole()?;

        let progress = listening.server.progress.borrow().clone();
        Ok(Outcome { performance: self, progress, ending, stderr: stderr.last_lines(), trace, _folder: folder })
    }

    async fn listen_on_http(&self, tracer: Arc<Tracer>) -> Result<Listening, Error> {
        let ports = Ports::bind().await?;
        let origins = ports.origins();
        let scenario = origins.fill_in(&self.scenario);

        let server = Server::new(&scenario, self.revision);
        let tasks = ports.serve(&scenario, server.clone(), tracer);
        Ok(Listening { address: origins.endpoint(), scenario, server, tasks })
    }

    async fn listen_on_stdio(
        &self,
        folder: &TempDir,
        begin: impl Fn() -> Tracer + 'static,
    ) -> Result<Listening, Error> {
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into()).await?;
        let script = stdio::write_script(folder.path(), listener.address.port())
            .map_err(|cause| Error::file("write to", folder.path(), cause))?;

        let server = Server::new(&self.scenario, self.revision);
        let mut tasks = JoinSet::new();
        tasks.spawn_local(stdio::serve(listener, server.clone(), begin));
        Ok(Listening { address: script.display().to_string(), scenario: self.scenario.clone(), server, tasks })
    }

    fn start_client(&self, stage: &Stage, listening: &Listening, hook: Option<&Channel>) -> Result<Group, Error> {
        const CONTEXT: &str = "MCP_CONFORMANCE_CONTEXT";

        // The hook for Node.js has nothing to offer a client.
        let given = |name: &str| stage.env.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.into());
        let variables = hook.map(|hook| hook.variables(|name| given(name).or_else(|| std::env::var_os(name))));
        let variables = variables.into_iter().flatten().filter(|(name, _)| *name != "NODE_OPTIONS");

        Group::start(&stage.command[0], stage.cwd.as_deref(), |process| {
            process.args(&stage.command[1..]).arg(&listening.address).envs(stage.env.iter().cloned());
            process.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).envs(variables);

            process.env("MCP_CONFORMANCE_SCENARIO", &self.started_as);
            process.env("MCP_CONFORMANCE_PROTOCOL_VERSION", self.revision.date());
            match self.context(&listening.scenario) {
                Some(context) => process.env(CONTEXT, context.to_string()),
                None => process.env_remove(CONTEXT),
            };
        })
    }

    /// A client that makes the calls in its context is told to call every tool, unless the scenario says otherwise.
    fn context(&self, scenario: &Scenario) -> Option<Value> {
        let mut context = scenario.context.clone();
        if self.started_as == "http-custom-headers" && !context.contains_key("toolCalls") {
            let catalog = Catalog::new(scenario);
            let calls = catalog.names().map(|name| json!({"name": name, "arguments": {}}));
            context.insert("toolCalls".into(), calls.collect());
        }
        if context.is_empty() {
            return None;
        }

        context.insert("name".into(), self.started_as.as_str().into());
        Some(context.into())
    }
}

async fn fall_idle(progress: &mut watch::Receiver<Progress>, limit: Duration) {
    while timeout(limit, progress.changed()).await.is_ok() || progress.borrow().busy > 0 {}
}
